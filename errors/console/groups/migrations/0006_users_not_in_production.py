from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("triage", "0005_frame_of_an_ignore_rule")]

    operations = [
        migrations.AddIndex(
            model_name="affecteduser",
            index=models.Index(
                condition=models.Q(("environments__contains", ["production"]), _negated=True),
                fields=["group"],
                name="users_not_in_production",
            ),
        ),
    ]
