from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models


class Migration(migrations.Migration):
    """Renames a field and keeps its column."""

    dependencies = [("search", "0001_initial")]

    operations = [
        migrations.AlterField("segment", "lanes", ArrayField(models.SmallIntegerField(), db_column="lanes")),
        migrations.RenameField("segment", "lanes", "blocks"),
    ]
