from django.db import migrations, models


class Migration(migrations.Migration):
    """Renames a field. Its column and values stay as they are."""

    dependencies = [("alerts", "0001_initial")]

    operations = [
        migrations.AlterField(
            "delivery",
            "lane",
            models.CharField(
                choices=[("urgent", "Urgent"), ("stormy", "Bulk"), ("test", "Test")],
                db_column="lane",
                max_length=10,
            ),
        ),
        migrations.RenameField("delivery", "lane", "priority"),
    ]
