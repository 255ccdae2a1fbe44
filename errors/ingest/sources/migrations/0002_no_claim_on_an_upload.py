from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("sources", "0001_initial")]

    operations = [migrations.RemoveField(model_name="upload", name="claimed_until")]
