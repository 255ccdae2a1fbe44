from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    operations = [
        migrations.CreateModel(
            name="StoredKey",
            fields=[
                ("id", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("fingerprint", models.CharField(max_length=64)),
                ("answer", models.BinaryField()),
                ("stored_at", models.BigIntegerField(db_index=True)),
            ],
            options={"db_table": "errata_keys", "default_permissions": ()},
        ),
    ]
