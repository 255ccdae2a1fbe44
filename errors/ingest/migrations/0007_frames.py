from django.db import migrations

ADD = "ALTER TYPE incoming_log ADD ATTRIBUTE root_class text, ADD ATTRIBUTE frame text"


class Migration(migrations.Migration):
    dependencies = [("ingest", "0006_quarantined_copies")]

    operations = [migrations.RunSQL(ADD)]
