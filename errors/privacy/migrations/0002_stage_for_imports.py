from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("privacy", "0001_initial"),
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
                    ("done", "Done"),
                ],
                default="logs",
                max_length=20,
            ),
        ),
    ]
