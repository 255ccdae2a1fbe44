from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("replay", "0013_celery_tasks")]

    operations = [
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(
                condition=models.Q(("method__in", ("PUT", "PATCH", "DELETE"))),
                fields=["path_key"],
                name="overwrite_by_path",
            ),
        ),
    ]
