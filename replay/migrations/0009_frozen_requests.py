import django.db.models.deletion
from django.db import migrations, models

import errors.base.vault.fields

# Only an operation's last edit was kept, and a bulk fix became one when it was sent.
MOVE_EDITS = """
INSERT INTO replay_revision
    (operation_id, made_at, attempts, number, is_edit, body, shown, made_by, approved_by)
SELECT operation.id, coalesce(changed_at, received_at), coalesce((
    SELECT min(number) - 1 FROM replay_attempt
    WHERE operation_id = operation.id AND revision = operation.revision
), attempts), revision, true, kept.edited, edited_shown, '', ''
FROM replay_kept_request AS kept JOIN replay_operation AS operation ON operation.id = kept.operation_id
WHERE operation.edited AND kept.edited IS NOT NULL;

UPDATE replay_kept_request SET edited = NULL, edited_shown = NULL WHERE edited IS NOT NULL
"""

# A patched item's operation already has the fix, which must not be applied to it again.
FREEZE_ITEMS = """
UPDATE replay_item AS item SET log_id = operation.log_id,
    revision = CASE WHEN NOT patched THEN NULL WHEN operation.edited THEN operation.revision ELSE 0 END
FROM replay_operation AS operation
WHERE operation.id = item.operation_id AND item.state IN ('pending', 'sending')
"""

FREEZE_JOBS = """
UPDATE replay_job SET last_edit_id = newest, fix_edit_id = newest
FROM (SELECT coalesce(max(id), 0) AS newest FROM replay_revision) AS edits
"""

# What a person cancelled or settled as not applied, and no job has sent since.
KEEP_BACK = """
UPDATE replay_operation AS operation SET kept_back = true
FROM replay_item AS item JOIN replay_job AS job ON job.id = item.job_id
WHERE operation.id = item.operation_id AND operation.state IN ('open', 'failed')
    AND item.state IN ('cancelled', 'in_doubt') AND job.started_at IS NOT NULL
    AND NOT EXISTS (SELECT FROM replay_attempt WHERE operation_id = operation.id AND job_id > job.id)
"""


class Migration(migrations.Migration):
    dependencies = [
        ("replay", "0008_database_origin"),
    ]

    operations = [
        migrations.AddField(
            model_name="attempt",
            name="log_id",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="item",
            name="log_id",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="item",
            name="revision",
            field=models.SmallIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="job",
            name="addresses",
            field=models.JSONField(db_default={}, default=dict),
        ),
        migrations.AddField(
            model_name="job",
            name="approved_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="job",
            name="approved_by",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="job",
            name="approved_version",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="job",
            name="fix_edit_id",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="job",
            name="last_edit_id",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="job",
            name="rejections",
            field=models.JSONField(db_default={}, default=dict),
        ),
        migrations.AddField(
            model_name="job",
            name="resend",
            field=models.TextField(
                choices=[("same_key", "Same Key"), ("new_key", "New Key")], db_default="", default=""
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="pause",
            field=models.TextField(
                choices=[
                    ("person", "A person paused it."),
                    ("trial", "Most of the trial was not delivered."),
                    ("failing", "The target keeps failing."),
                    ("rejecting", "The target rejects one request after another."),
                    ("unauthorized", "The target refuses the portal's credentials."),
                    ("everything", "All replay was paused."),
                    ("moved", "The target's address or headers have changed."),
                    ("approval", "The target now asks for a second person's approval."),
                ],
                default="",
            ),
        ),
        migrations.AlterField(
            model_name="operation",
            name="withheld",
            field=models.TextField(
                choices=[
                    (
                        "superseded",
                        "The user has since changed the same path, and sending it would undo that.",
                    ),
                    (
                        "maybe_repeated",
                        "An equal request succeeded much later. It may be a repeat or a new action, so a person decides.",
                    ),
                    (
                        "later_in_doubt",
                        "The user's later change to the same path is in doubt. Settle that first.",
                    ),
                    (
                        "left_to_caller",
                        "Its caller's request failed too, and replaying that one makes this call again.",
                    ),
                    (
                        "caller_not_sent",
                        "Its caller's request failed too and will not be replayed, so a person decides.",
                    ),
                    (
                        "call_sent",
                        "A call that it makes may have been applied by itself, so a person decides.",
                    ),
                    (
                        "entry_point_unknown",
                        "Another service failed under the same correlation id. Say which one is the entry point.",
                    ),
                ],
                db_default="",
                default="",
            ),
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("made_at", models.DateTimeField()),
                ("attempts", models.IntegerField()),
                ("number", models.SmallIntegerField()),
                ("is_edit", models.BooleanField()),
                ("body", errors.base.vault.fields.SealedField(null=True)),
                ("shown", models.BinaryField(null=True)),
                ("made_by", models.TextField(default="")),
                ("approved_by", models.TextField(default="")),
                (
                    "operation",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="replay.operation",
                    ),
                ),
            ],
            options={
                "db_table": "replay_revision",
                "indexes": [
                    models.Index(
                        condition=models.Q(("is_edit", True)),
                        fields=["id", "operation"],
                        name="revision_edits",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("operation", "number"), name="revision_numbered_once")
                ],
            },
        ),
        migrations.RunSQL([MOVE_EDITS, FREEZE_ITEMS, FREEZE_JOBS, KEEP_BACK]),
        migrations.RemoveField(model_name="item", name="patched"),
    ]
