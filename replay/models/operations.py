from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q
from django.utils.translation import pgettext_lazy

from errors.access.models import Application
from errors.logs.models import unchecked_key
from errors.vault.fields import SealedField


class State(models.TextChoices):
    OPEN = "open", pgettext_lazy("operation", "Open")
    PENDING = "pending", pgettext_lazy("operation", "Pending")
    SENDING = "sending", pgettext_lazy("operation", "Sending")
    IN_DOUBT = "in_doubt", pgettext_lazy("operation", "In doubt")
    REJECTED = "rejected", pgettext_lazy("operation", "Rejected")
    FAILED = "failed", pgettext_lazy("operation", "Failed")
    DELIVERED = "delivered", pgettext_lazy("operation", "Delivered")
    DISMISSED = "dismissed", pgettext_lazy("operation", "Dismissed")
    NOT_REPLAYABLE = "not_replayable", pgettext_lazy("operation", "Not replayable")


SETTLED = ("delivered", "dismissed", "not_replayable")


class Operation(models.Model):
    """One thing that a user tried to do, however many logs it left. Change it only through `Books`.

    LogRecovery.operation_id leads here from a log. Nearly every log has a row, so it holds no payload.
    """

    application = unchecked_key(Application)
    # When its logs happened, and when the latest one arrived.
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()
    received_at = models.DateTimeField()
    # The log that gives the request.
    log_id = models.BigIntegerField()
    log_received_at = models.DateTimeField()
    log_timestamp = models.DateTimeField()
    # Makes its replay id and keys unguessable; see `operations.identity`.
    salt = models.BigIntegerField()
    delivered_at = models.DateTimeField(null=True)
    # When a send or a person last changed it.
    changed_at = models.DateTimeField(null=True)
    # When the portal first sent the present idempotency key.
    key_sent_at = models.DateTimeField(null=True)
    fingerprint = models.UUIDField()
    logs = models.IntegerField(default=0)
    attempts = models.IntegerField(default=0)
    # Attempts up to this number belong to a delivery that was since forced again or reopened.
    closed_attempts = models.IntegerField(default=0)
    # Rises whenever one more delivery is intended: forced, reopened, or sent again by a person.
    round = models.IntegerField(default=0)
    # Rises with each edit, and names the edited body's idempotency key.
    revision = models.SmallIntegerField(default=0)
    reopened = models.SmallIntegerField(default=0)
    automatic_runs = models.SmallIntegerField(default=0)
    # The client sent an idempotency key of its own.
    keyed = models.BooleanField()
    dead_letter = models.BooleanField()
    # Known only from imported history, which starts no automatic replay.
    imported = models.BooleanField()
    # An outcome was unknown, and neither a 2xx nor a person has settled it.
    doubt = models.BooleanField(default=False)
    edited = models.BooleanField(default=False)
    # Its request was copied to KeptRequest because the log expired.
    held = models.BooleanField(default=False)
    state = models.TextField(choices=State)
    # What it goes back to when a job lets it go or a dismissal is undone.
    resting = models.TextField(choices=State, default=State.OPEN)
    # A NoReplay value, "stray" or "expired"; or empty.
    no_replay = models.TextField()
    service_name = models.TextField()
    route = models.TextField()
    user_id = models.TextField()
    # Of all its logs, but for those that a replay caused. A missing code is "".
    error_codes = ArrayField(models.TextField())
    # The reason given for the last decision about it.
    note = models.TextField(default="")

    class Meta:
        db_table = "replay_operation"
        indexes = [
            models.Index(fields=["fingerprint"], name="operation_by_fingerprint"),
            models.Index(fields=["application", "state", "id"], name="operation_by_state"),
            models.Index(fields=["received_at"], name="operation_by_receipt"),
            models.Index(fields=["service_name"], name="operation_by_service"),
            GinIndex(fields=["error_codes"], name="operation_by_code"),
            # Unsettled ones stay for ever, and retention must not walk past them for each batch.
            models.Index(fields=["received_at"], condition=Q(state__in=SETTLED), name="operation_settled"),
            models.Index(
                fields=["log_received_at"],
                condition=Q(held=False, no_replay="") & ~Q(state="delivered"),
                name="operation_needs_log",
            ),
            models.Index(fields=["application", "state"], condition=Q(held=True), name="operation_held"),
            models.Index(fields=["state", "id"], condition=Q(dead_letter=True), name="operation_dead_letter"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(doubt=False) | Q(state__in=["pending", "sending", "in_doubt", "dismissed"]),
                name="doubt_is_never_forgotten",
            )
        ]

    def __str__(self) -> str:
        return f"operation {self.pk}"

    @property
    def is_reserved(self) -> bool:
        return self.state in (State.PENDING, State.SENDING)


class KeptRequest(models.Model):
    """What an operation stores itself: an edited body, or the request of a log that has expired."""

    operation = models.OneToOneField(
        Operation, models.DO_NOTHING, primary_key=True, related_name="+", db_constraint=False
    )
    original = SealedField(null=True)
    # The log's masked copies of the original, as a sealed Original too.
    original_shown = SealedField(null=True)
    edited = SealedField(null=True)
    edited_shown = models.BinaryField(null=True)

    class Meta:
        db_table = "replay_kept_request"
