from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("replay", "0014_overwrites_by_path")]

    operations = [
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(
                condition=models.Q(("user_id", ""), _negated=True),
                fields=["user_id"],
                name="operation_by_user",
            ),
        ),
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(
                condition=models.Q(
                    models.Q(("note", ""), _negated=True), ("no_replay", "erased"), _connector="OR"
                ),
                fields=["id"],
                name="operation_with_text",
            ),
        ),
    ]
