from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("privacy", "0004_users_in_routes"),
    ]

    operations = [
        migrations.AlterField(
            model_name="erasure",
            name="stage",
            field=models.CharField(
                choices=[
                    ("logs", "Blanking logs"),
                    ("imports", "Waiting for a file import"),
                    ("groups", "Cleaning groups"),
                    ("quarantine", "Searching quarantine"),
                    ("audit", "Searching the audit log"),
                    ("rest", "Finishing"),
                    ("opensearch", "Waiting for OpenSearch"),
                    ("done", "Done"),
                ],
                default="logs",
                max_length=20,
            ),
        ),
    ]
