import django.contrib.postgres.indexes
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("access", "0001_initial"),
        ("replay", "0003_settled_operations"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(fields=["service_name"], name="operation_by_service"),
        ),
        migrations.AddIndex(
            model_name="operation",
            index=django.contrib.postgres.indexes.GinIndex(fields=["error_codes"], name="operation_by_code"),
        ),
    ]
