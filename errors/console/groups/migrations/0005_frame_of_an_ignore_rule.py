from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("triage", "0004_merges_and_ignore_rules")]

    operations = [
        migrations.AddField(
            "ignorerule",
            "frame",
            models.CharField("Frame", max_length=200, blank=True, help_text="As a group's page shows it."),
        )
    ]
