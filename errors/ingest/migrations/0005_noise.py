from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("ingest", "0004_erased_ids")]

    operations = [migrations.RunSQL("ALTER TYPE incoming_log ADD ATTRIBUTE is_noise boolean")]
