from django.db import models
from django.db.models import Q
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from errors.base.access.models import Application
from errors.base.vault.fields import SealedField
from errors.logs.models import unchecked_key
from replay.models.operations import Operation

TRIAL_SIZE = 10


class JobState(models.TextChoices):
    PREPARING = "preparing", pgettext_lazy("job", "Preparing")
    PREVIEW = "preview", pgettext_lazy("job", "Preview")
    RUNNING = "running", pgettext_lazy("job", "Running")
    PAUSED = "paused", pgettext_lazy("job", "Paused")
    FINISHED = "finished", pgettext_lazy("job", "Finished")
    CANCELLED = "cancelled", pgettext_lazy("job", "Cancelled")


class Pause(models.TextChoices):
    PERSON = "person", _("A person paused it.")
    TRIAL = "trial", _("Most of the trial was not delivered.")
    FAILING = "failing", _("The target keeps failing.")
    REJECTING = "rejecting", _("The target rejects one request after another.")
    UNAUTHORIZED = "unauthorized", _("The target refuses the portal's credentials.")
    EVERYTHING = "everything", _("All replay was paused.")
    MOVED = "moved", _("The target's address or headers have changed.")
    APPROVAL = "approval", _("The target now asks for a second person's approval.")


class Resend(models.TextChoices):
    """How a job repeats the sends whose outcome was unknown."""

    SAME_KEY = "same_key"
    NEW_KEY = "new_key"


class ItemState(models.TextChoices):
    PENDING = "pending", pgettext_lazy("operations", "Pending")
    SENDING = "sending", pgettext_lazy("operations", "Sending")
    DELIVERED = "delivered", pgettext_lazy("operations", "Delivered")
    REJECTED = "rejected", pgettext_lazy("operations", "Rejected")
    FAILED = "failed", pgettext_lazy("operations", "Failed")
    IN_DOUBT = "in_doubt", pgettext_lazy("operations", "In doubt")
    SKIPPED = "skipped", pgettext_lazy("operations", "Skipped")
    CANCELLED = "cancelled", pgettext_lazy("operations", "Cancelled")


def no_counts() -> dict[str, int]:
    return dict.fromkeys(ItemState.values, 0)


class Job(models.Model):
    access = Operation.access

    application = models.ForeignKey(Application, models.CASCADE, related_name="+")
    state = models.TextField(choices=JobState, default=JobState.PREPARING)
    automatic = models.BooleanField(default=False)
    created_by = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    # JSON of a `jobs.selections.Selection`. A filter may name a user, and a patch may hold a secret.
    selection = SealedField()
    patch = SealedField(null=True)
    # Why delivered operations go again, or empty.
    force_reason = models.TextField(default="")
    resend = models.TextField(choices=Resend, default="", db_default="")

    # Ids of `Revision`. The newest edit at preview, and from Start on the newest one that it sends.
    last_edit_id = models.BigIntegerField(default=0, db_default=0)
    # The newest edit when the fix was written. The fix leaves later ones alone.
    fix_edit_id = models.BigIntegerField(default=0, db_default=0)
    # By target id: where the preview said that its items go.
    addresses = models.JSONField(default=dict, db_default={})
    # An approval holds only for this `jobs.changes.Contents.version`.
    approved_version = models.TextField(default="", db_default="")
    approved_by = models.TextField(default="", db_default="")
    approved_at = models.DateTimeField(null=True)

    # How far preparing has come: first the set is collected, then each item is checked.
    collected = models.BooleanField(default=False)
    # The cursor of the last `selections.Step` that was stored, or empty.
    collected_to = models.TextField(default="", db_default="")
    checked_to = models.BigIntegerField(default=0)
    checked = models.BigIntegerField(default=0)
    logs = models.BigIntegerField(default=0)
    # What the preview found; see `jobs.preparing`.
    summary = models.JSONField(default=dict)
    # The ids of the targets that its items go to.
    target_ids = models.JSONField(default=list)

    # Items by state, changed in the same transaction as the items.
    counts = models.JSONField(default=no_counts)
    # Whether it has pending items yet to reserve, and how many more it may.
    reserving = models.BooleanField(default=False)
    limit_left = models.BigIntegerField(null=True)
    trial_size = models.IntegerField(default=TRIAL_SIZE)
    # Verdicts that the trial still waits for; zero once it is over.
    trial_left = models.IntegerField(default=0)
    trial_delivered = models.IntegerField(default=0)

    # A person chose to go on while a service's reports of successes were behind.
    ignores_reports = models.BooleanField(default=False, db_default=False)

    # In the future for a job that starts at a chosen time.
    started_at = models.DateTimeField(null=True)
    moved_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    pause = models.TextField(choices=Pause, default="")
    pause_detail = models.TextField(default="")
    pauses = models.IntegerField(default=0)
    # By target id: rejections since that target's last delivery in this job.
    rejections = models.JSONField(default=dict, db_default={})

    class Meta:
        db_table = "replay_job"
        indexes = [models.Index(fields=["state", "application"], name="job_by_state")]

    def __str__(self) -> str:
        return f"job {self.pk}"

    @property
    def total(self) -> int:
        return int(sum(self.counts.values()))

    @property
    def remaining(self) -> int:
        return int(self.counts[ItemState.PENDING] + self.counts[ItemState.SENDING])

    @property
    def pause_reason(self) -> str:
        return f"{self.get_pause_display()} {gettext(self.pause_detail)}".strip()


class Item(models.Model):
    """One operation in one job."""

    job = unchecked_key(Job)
    operation = unchecked_key(Operation)
    target_id = models.BigIntegerField(null=True)
    happened_at = models.DateTimeField()
    # A hash of application and user, or null for an operation that needs no order.
    ordering_key = models.BigIntegerField(null=True, db_column="lane")
    # Null while an earlier operation with the same ordering key holds it back.
    due_at = models.DateTimeField(null=True)
    # The latest attempt. While it is sending, this is the claim's token.
    attempt_id = models.BigIntegerField(null=True)
    lease_until = models.DateTimeField(null=True)
    # The log that gave the request at preview.
    log_id = models.BigIntegerField(null=True)
    # The body that its first try sent, which every other try sends too.
    revision = models.SmallIntegerField(null=True)
    # The operation's attempts at preview: another number means that someone has sent it since.
    seen_attempts = models.IntegerField()
    tries = models.IntegerField(default=0)
    reserved = models.BooleanField(default=False)
    may_be_repeated = models.BooleanField(default=False)
    state = models.TextField(choices=ItemState)
    # A key of `reasons.REASONS`, or the last failure's kind and error code. Before a send, a preview's note.
    reason = models.TextField(default="")

    class Meta:
        db_table = "replay_item"
        indexes = [
            models.Index(fields=["job", "state", "id"], name="item_by_state"),
            models.Index(
                fields=["job", "happened_at", "operation"],
                condition=Q(state="pending", reserved=False),
                name="item_unreserved",
            ),
            models.Index(
                fields=["job", "target_id", "happened_at", "operation"],
                condition=Q(state="pending", due_at__isnull=False),
                name="item_due",
            ),
            models.Index(fields=["job"], condition=Q(state="pending", tries__gt=0), name="item_retrying"),
            models.Index(fields=["target_id"], condition=Q(state="sending"), name="item_sending"),
            models.Index(
                fields=["ordering_key", "happened_at", "operation"],
                condition=Q(reserved=True, ordering_key__isnull=False),
                name="item_by_lane",
            ),
        ]
        constraints = [
            models.UniqueConstraint(fields=["operation", "job"], name="operation_once_per_job"),
            # Every id is positive. The condition keeps searches by ordering key off this index: after an
            # ANALYZE between jobs, the planner thinks that it is empty and so free to scan.
            models.UniqueConstraint(
                fields=["operation"],
                condition=Q(reserved=True, operation__gt=0),
                name="operation_in_one_live_job",
            ),
            models.CheckConstraint(
                condition=Q(state="sending", reserved=True, lease_until__isnull=False)
                | Q(state="pending", lease_until=None)
                | Q(~Q(state__in=["pending", "sending"]), reserved=False, lease_until=None),
                name="every_claim_expires",
            ),
        ]


class AttemptOutcome(models.TextChoices):
    SENDING = "sending", pgettext_lazy("attempt", "Sending")
    # The broker has the task, and its worker has yet to report.
    QUEUED = "queued", pgettext_lazy("attempt", "Waiting for the result")
    DELIVERED = "delivered", pgettext_lazy("attempt", "Delivered")
    FAILED = "failed", pgettext_lazy("attempt", "Failed again")
    RETRY = "retry", pgettext_lazy("attempt", "Not applied")
    UNAUTHORIZED = "unauthorized", pgettext_lazy("attempt", "Unauthorized")
    REJECTED = "rejected", pgettext_lazy("attempt", "Rejected")
    UNKNOWN = "unknown", pgettext_lazy("attempt", "Unknown")
    # The lease ran out. A result that comes later still replaces this.
    LOST = "lost", pgettext_lazy("attempt", "No result")


class Attempt(models.Model):
    """One send. The row is committed before any byte leaves."""

    operation = unchecked_key(Operation)
    job = unchecked_key(Job)
    item_id = models.BigIntegerField()
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    number = models.IntegerField()
    round = models.IntegerField()
    duration_ms = models.IntegerField(null=True)
    # The log that gave its request. Null in attempts that are older than this column.
    log_id = models.BigIntegerField(null=True)
    # The number of the `Revision` that it sent, or zero for that log's body.
    revision = models.SmallIntegerField()
    status = models.SmallIntegerField(null=True)
    # The target honoured its idempotency key at the time.
    deduplicated = models.BooleanField()
    # Its result came after the claim had moved on.
    late = models.BooleanField(default=False)
    outcome = models.TextField(choices=AttemptOutcome, default=AttemptOutcome.SENDING)
    # Such as http_422, timeout or dns; empty when delivered.
    kind = models.TextField(default="")
    error_code = models.TextField(default="")
    # Masked and cut. Not for viewers.
    answer = models.TextField(default="")

    class Meta:
        db_table = "replay_attempt"
        indexes = [models.Index(fields=["operation"], name="attempt_by_operation")]
