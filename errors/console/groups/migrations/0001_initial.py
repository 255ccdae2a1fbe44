import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
        ("logs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="AffectedUser",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("user_id", models.TextField(db_index=True)),
                ("logs", models.BigIntegerField()),
                ("received_on", models.DateField(db_index=True)),
                (
                    "application",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="access.application",
                    ),
                ),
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
                "db_table": "group_user",
                "constraints": [
                    models.UniqueConstraint(fields=("group", "user_id"), name="user_once_per_group")
                ],
            },
        ),
        migrations.CreateModel(
            name="GroupEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.TextField(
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
                        ]
                    ),
                ),
                ("at", models.DateTimeField()),
                ("recorded_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("imported", models.BooleanField(default=False)),
                ("opened_at", models.DateTimeField(null=True)),
                ("until", models.DateTimeField(null=True)),
                ("actor", models.TextField(default="")),
                ("text", models.TextField(default="")),
                (
                    "application",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="access.application",
                    ),
                ),
                (
                    "group",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="events",
                        to="logs.loggroup",
                    ),
                ),
            ],
            options={
                "db_table": "group_event",
                "indexes": [models.Index(fields=["application", "kind", "at"], name="group_event_by_kind")],
            },
        ),
        migrations.CreateModel(
            name="Triage",
            fields=[
                (
                    "group",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="triage",
                        serialize=False,
                        to="logs.loggroup",
                    ),
                ),
                (
                    "status",
                    models.TextField(
                        choices=[("open", "Open"), ("regressed", "Regressed"), ("resolved", "Resolved")],
                        default="open",
                    ),
                ),
                ("appeared_at", models.DateTimeField(null=True)),
                ("regressed_at", models.DateTimeField(null=True)),
                ("resolved_at", models.DateTimeField(null=True)),
                ("muted_until", models.DateTimeField(null=True)),
                ("users", models.BigIntegerField(default=0)),
                ("late_logs", models.BigIntegerField(default=0)),
                (
                    "application",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="access.application",
                    ),
                ),
                (
                    "assignee",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "db_table": "group_triage",
                "indexes": [
                    models.Index(fields=["application", "status", "appeared_at"], name="triage_by_status"),
                    models.Index(
                        condition=models.Q(("muted_until__isnull", False)),
                        fields=["application", "muted_until"],
                        name="triage_muted",
                    ),
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("resolved_at__isnull", False), ("status", "resolved")),
                            models.Q(
                                models.Q(("status", "resolved"), _negated=True), ("resolved_at__isnull", True)
                            ),
                            _connector="OR",
                        ),
                        name="resolved_has_a_time",
                    )
                ],
            },
        ),
    ]
