import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

FREEZE_RELEASES = """
CREATE FUNCTION refuse_release_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE integrity_constraint_violation USING MESSAGE = 'A release never changes. Publish a new one.';
END $$;
CREATE TRIGGER release_is_immutable BEFORE UPDATE OR DELETE ON registry_release
FOR EACH ROW EXECUTE FUNCTION refuse_release_change();
"""


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Draft",
            fields=[
                (
                    "application",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="access.application",
                    ),
                ),
                ("content", models.JSONField(default=dict)),
                ("imported_version", models.CharField(default="", max_length=32)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Release",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.CharField(max_length=32)),
                ("content", models.JSONField()),
                ("summary", models.JSONField(default=dict)),
                ("note", models.TextField(default="")),
                ("restored_from", models.CharField(default="", max_length=32)),
                ("published_by", models.CharField(max_length=200)),
                ("published_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "application",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="releases",
                        to="access.application",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["application", "-id"], name="release_newest")],
                "constraints": [
                    models.UniqueConstraint(fields=("application", "version"), name="version_used_once")
                ],
            },
        ),
        migrations.RunSQL(FREEZE_RELEASES, "DROP FUNCTION refuse_release_change CASCADE"),
    ]
