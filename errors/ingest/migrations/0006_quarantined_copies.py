from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("ingest", "0005_noise")]

    operations = [
        migrations.AddField("quarantinedrecord", "copies", models.BigIntegerField(default=1)),
        migrations.AddField("quarantinedrecord", "last_received_at", models.DateTimeField(null=True)),
        migrations.RunSQL(
            "UPDATE ingest_quarantinedrecord SET last_received_at = received_at", migrations.RunSQL.noop
        ),
        migrations.AlterField("quarantinedrecord", "last_received_at", models.DateTimeField()),
    ]
