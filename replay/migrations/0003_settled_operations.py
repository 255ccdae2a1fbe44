from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("access", "0001_initial"),
        ("replay", "0002_job_collected_to"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(
                condition=models.Q(("state__in", ("delivered", "dismissed", "not_replayable"))),
                fields=["received_at"],
                name="operation_settled",
            ),
        ),
    ]
