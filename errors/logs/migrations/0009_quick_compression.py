from django.db import migrations

# PostgreSQL's default spends 10 ms on each megabyte of a photo before it gives up. Partitions that are created
# from now on take this setting, and nothing is rewritten.
USE_LZ4 = """
DO $$ BEGIN
    ALTER TABLE fact_error_logs ALTER payload SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$
"""


class Migration(migrations.Migration):
    dependencies = [("logs", "0008_caught_series")]

    operations = [migrations.RunSQL([USE_LZ4], migrations.RunSQL.noop)]
