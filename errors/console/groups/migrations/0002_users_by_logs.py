from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("access", "0001_initial"),
        ("logs", "0001_initial"),
        ("triage", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="affecteduser",
            name="user_id",
            field=models.TextField(),
        ),
        migrations.AddIndex(
            model_name="affecteduser",
            index=models.Index(fields=["user_id"], name="groups_of_user"),
        ),
        migrations.AddIndex(
            model_name="affecteduser",
            index=models.Index(fields=["group", "logs"], name="users_by_logs"),
        ),
    ]
