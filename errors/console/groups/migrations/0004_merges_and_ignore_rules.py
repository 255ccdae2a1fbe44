import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("access", "0004_person"),
        ("logs", "0006_frames_and_merges"),
        ("triage", "0003_environments"),
    ]

    operations = [
        migrations.AddField(
            model_name="triage",
            name="is_ignored",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="triage",
            name="resolved_in",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="triage",
            name="tracker_url",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AlterField(
            model_name="groupevent",
            name="kind",
            field=models.TextField(
                choices=[
                    ("new", "First seen"),
                    ("regressed", "Failed again"),
                    ("resolved", "Resolved"),
                    ("reopened", "Reopened"),
                    ("muted", "Muted"),
                    ("unmuted", "Unmuted"),
                    ("assigned", "Assigned"),
                    ("unassigned", "Unassigned"),
                    ("note", "Note"),
                    ("linked", "Tracker link changed"),
                    ("merged", "Merged with"),
                    ("unmerged", "Unmerged"),
                    ("split", "Split from"),
                ]
            ),
        ),
        migrations.CreateModel(
            name="FormerGroup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("successor_id", models.BigIntegerField(db_index=True, null=True)),
                ("is_main", models.BooleanField(db_default=False)),
                (
                    "group",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="logs.loggroup",
                    ),
                ),
            ],
            options={
                "db_table": "group_former",
            },
        ),
        migrations.CreateModel(
            name="IgnoreRule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("service_name", models.CharField(blank=True, max_length=200, verbose_name="Service")),
                ("error_code", models.CharField(blank=True, max_length=200, verbose_name="Code")),
                ("exception_class", models.CharField(blank=True, max_length=200, verbose_name="Exception")),
                ("route", models.CharField(blank=True, max_length=200, verbose_name="Route")),
                ("environment", models.CharField(blank=True, max_length=200, verbose_name="Environment")),
                ("message", models.CharField(blank=True, max_length=300, verbose_name="Message contains")),
                ("note", models.CharField(blank=True, max_length=300, verbose_name="Note")),
                (
                    "application",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="access.application"
                    ),
                ),
            ],
            options={
                "db_table": "group_ignore_rule",
            },
        ),
        migrations.RunSQL(
            "INSERT INTO group_former (group_id) SELECT id FROM log_group ORDER BY last_seen DESC",
            migrations.RunSQL.noop,
        ),
    ]
