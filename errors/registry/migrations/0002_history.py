import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("access", "0004_person"),
        ("registry", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="draft",
            name="authors",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="draft",
            name="started",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="release",
            name="restored_from",
            field=models.CharField(default="", max_length=40),
        ),
        migrations.AlterField(
            model_name="release",
            name="version",
            field=models.CharField(max_length=40),
        ),
        migrations.CreateModel(
            name="DismissedCode",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.TextField()),
                (
                    "application",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="access.application",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("application", "code"), name="code_dismissed_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Edit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.CharField(max_length=64)),
                ("before", models.JSONField(null=True)),
                ("after", models.JSONField(null=True)),
                ("action", models.CharField(max_length=100)),
                ("made_by", models.CharField(max_length=200)),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "application",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="access.application",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["application", "subject", "-id"], name="edit_newest")],
            },
        ),
        migrations.CreateModel(
            name="ExportBase",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=40)),
                ("content", models.JSONField()),
                (
                    "application",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="access.application",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("application", "name"), name="export_base_once")
                ],
            },
        ),
    ]
