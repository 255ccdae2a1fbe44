from django.db import migrations

ADD = """
ALTER TYPE incoming_log
    ADD ATTRIBUTE request_key uuid, ADD ATTRIBUTE path_key uuid, ADD ATTRIBUTE started_at timestamptz,
    ADD ATTRIBUTE work_state text, ADD ATTRIBUTE caller text, ADD ATTRIBUTE host text
"""


class Migration(migrations.Migration):
    dependencies = [("ingest", "0002_incoming_log"), ("logs", "0002_work_of_a_log")]

    operations = [migrations.RunSQL(ADD)]
