from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("triage", "0006_users_not_in_production")]

    operations = [
        migrations.AddIndex(
            "affecteduser",
            models.Index(
                fields=["group"],
                include=["environments"],
                condition=~models.Q(environments=["production"]),
                name="users_elsewhere",
            ),
        ),
    ]
