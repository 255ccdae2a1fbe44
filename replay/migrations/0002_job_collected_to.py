from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("replay", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="job",
            name="collected_to",
            field=models.TextField(db_default="", default=""),
        ),
    ]
