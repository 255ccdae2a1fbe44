from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("search", "0002_blocks")]

    operations = [migrations.AddField("segment", "has_starts", models.BooleanField(db_default=False))]
