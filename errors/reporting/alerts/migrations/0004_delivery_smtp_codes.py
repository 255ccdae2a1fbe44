from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("alerts", "0003_environments")]

    operations = [
        migrations.AddField(
            model_name="delivery", name="smtp_codes", field=models.JSONField(db_default={}, default=dict)
        )
    ]
