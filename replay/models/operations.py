from datetime import datetime

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from errors.base.access.models import Application
from errors.base.access.roles import Access, Permission
from errors.base.vault.fields import SealedField
from errors.ingest.task_messages import TASK
from errors.ingest.work import OVERWRITES
from errors.logs.models import unchecked_key
from replay.models.targets import Kind


class State(models.TextChoices):
    OPEN = "open", pgettext_lazy("operation", "Open")
    PENDING = "pending", pgettext_lazy("operation", "Pending")
    SENDING = "sending", pgettext_lazy("operation", "Sending")
    IN_DOUBT = "in_doubt", pgettext_lazy("operation", "In doubt")
    REJECTED = "rejected", pgettext_lazy("operation", "Rejected")
    FAILED = "failed", pgettext_lazy("operation", "Failed")
    DELIVERED = "delivered", pgettext_lazy("operation", "Delivered")
    RECOVERED = "recovered", pgettext_lazy("operation", "Recovered without replay")
    SUPERSEDED = "superseded", pgettext_lazy("operation", "Superseded")
    NOTHING_LOST = "nothing_lost", pgettext_lazy("operation", "Nothing to recover")
    DISMISSED = "dismissed", pgettext_lazy("operation", "Dismissed")
    NOT_REPLAYABLE = "not_replayable", pgettext_lazy("operation", "Not replayable")


SETTLED = ("delivered", "dismissed", "not_replayable", "recovered", "superseded", "nothing_lost")
UNSETTLED = (State.OPEN, State.PENDING, State.SENDING, State.IN_DOUBT, State.REJECTED, State.FAILED)
SEVERAL_HOSTS = "*"
# These follow from the operation's other columns; see `transactions.endings.derived_state`.
DERIVED_STATES = ("open", "rejected", "failed", "not_replayable", "superseded", "nothing_lost")
# The work is known to be done.
DONE = ("delivered", "recovered")


class Withheld(models.TextChoices):
    """Why an operation is not sent although its request could be. See `operations.review`."""

    SUPERSEDED = "superseded", _("The user has since changed the same path, and sending it would undo that.")
    MAYBE_REPEATED = (
        "maybe_repeated",
        _("An equal request succeeded much later. It may be a repeat or a new action, so a person decides."),
    )
    LATER_IN_DOUBT = (
        "later_in_doubt",
        _("The user's later change to the same path is in doubt. Settle that first."),
    )
    OUTER = (
        "left_to_caller",
        _("Its caller's request failed too, and replaying that one makes this call again."),
    )
    OUTER_STUCK = (
        "caller_not_sent",
        _("Its caller's request failed too and will not be replayed, so a person decides."),
    )
    DUPLICATE = (
        "duplicate",
        _("It is another try of an operation that is stored apart, and closes with that one."),
    )
    CALL_SENT = "call_sent", _("A call that it makes may have been applied by itself, so a person decides.")
    ENTRY_POINT = (
        "entry_point_unknown",
        _("Another service failed under the same correlation id. Say which one is the entry point."),
    )


def kind_of(*, dead_letter: bool, method: str) -> Kind:
    """The kind of target that takes it."""
    return Kind.KAFKA if dead_letter else Kind.CELERY if method == TASK else Kind.HTTP


def taken_by(kind: str) -> Q:
    """The operations whose `kind` this is."""
    is_task = Q(method=TASK)
    return Q(dead_letter=kind == Kind.KAFKA) & (is_task if kind == Kind.CELERY else ~is_task)


class Operation(models.Model):
    """One thing that a user tried to do, however many logs it left. Change it only through `UnitOfWork`.

    LogRecovery.operation_id leads here from a log. Nearly every log has a row, so it holds no payload.
    """

    access = Access(view=Permission.READ_LOGS, change=Permission.REPLAY)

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
    # Its logs'. One in format 1 has only the fingerprint until `operations.upgrading` has read its logs.
    fingerprint = models.UUIDField()
    request_key = models.UUIDField(null=True)
    path_key = models.UUIDField(null=True)
    # When a person chose to send it whatever was known by then.
    overruled_at = models.DateTimeField(null=True)
    # The failed request that made this one; see `operations.chains`.
    outer_id = models.BigIntegerField(null=True)
    logs = models.IntegerField(default=0)
    attempts = models.IntegerField(default=0)
    # Attempts up to this number belong to a delivery that was since forced again or reopened.
    closed_attempts = models.IntegerField(default=0)
    # Rises whenever one more delivery is intended: forced, reopened, or sent again by a person.
    round = models.IntegerField(default=0)
    # The highest number of its `Revision` rows.
    revision = models.SmallIntegerField(default=0)
    reopened = models.SmallIntegerField(default=0)
    automatic_runs = models.SmallIntegerField(default=0)
    # Its request had an idempotency key; one that replay can send as it is; one that a caller derived.
    has_key = models.BooleanField(default=False, db_default=False)
    keyed = models.BooleanField()
    derived_key = models.BooleanField(default=False, db_default=False)
    dead_letter = models.BooleanField()
    # Known only from imported history, which starts no automatic replay.
    imported = models.BooleanField()
    # An outcome was unknown, and neither a 2xx nor a person has settled it.
    doubt = models.BooleanField(default=False)
    edited = models.BooleanField(default=False)
    # Its request was copied to KeptRequest because the log expired.
    held = models.BooleanField(default=False)
    # A person held it back or cancelled its job, so it is never sent automatically.
    kept_back = models.BooleanField(default=False, db_default=False)
    # It goes under a new idempotency key although its body is the original.
    rekeyed = models.BooleanField(default=False, db_default=False)
    # A person named its service as the entry point of its chain.
    entry_point = models.BooleanField(default=False, db_default=False)
    state = models.TextField(choices=State)
    # The state that it returns to when a job releases it or a dismissal is undone.
    base_state = models.TextField(choices=State, default=State.OPEN, db_column="resting")
    # A NoReplay value, "stray" or "expired"; or empty.
    no_replay = models.TextField()
    # A WorkState, or empty for plainly lost work.
    work_state = models.TextField(default="", db_default="")
    withheld = models.TextField(choices=Withheld, default="", db_default="")
    environment = models.TextField(default="", db_default="")
    method = models.TextField(default="", db_default="")
    # SEVERAL_HOSTS when its logs differ.
    host = models.TextField(default="", db_default="")
    caller = models.TextField(default="", db_default="")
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
            models.Index(fields=["fingerprint"], condition=Q(request_key=None), name="operation_in_format_1"),
            models.Index(
                fields=["request_key"], condition=Q(request_key__isnull=False), name="operation_by_request"
            ),
            models.Index(fields=["path_key"], condition=Q(path_key__isnull=False), name="operation_by_path"),
            models.Index(fields=["path_key"], condition=Q(method__in=OVERWRITES), name="overwrite_by_path"),
            models.Index(fields=["state", "id"], condition=~Q(withheld=""), name="operation_withheld"),
            models.Index(fields=["application", "state", "id"], name="operation_by_state"),
            models.Index(fields=["received_at"], name="operation_by_receipt"),
            models.Index(fields=["service_name"], name="operation_by_service"),
            GinIndex(fields=["error_codes"], name="operation_by_code"),
            # Unsettled ones stay for ever, and retention must not walk past them for each batch.
            models.Index(fields=["received_at"], condition=Q(state__in=SETTLED), name="operation_settled"),
            models.Index(
                fields=["log_received_at"],
                condition=Q(held=False, no_replay="") & ~Q(state__in=DONE),
                name="operation_needs_log",
            ),
            models.Index(fields=["application", "state"], condition=Q(held=True), name="operation_held"),
            models.Index(fields=["state", "id"], condition=Q(dead_letter=True), name="operation_dead_letter"),
            # For erasure: a user's own, and those whose text may name another.
            models.Index(fields=["user_id"], condition=~Q(user_id=""), name="operation_by_user"),
            models.Index(
                fields=["id"], condition=~Q(note="") | Q(no_replay="erased"), name="operation_with_text"
            ),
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
    def made_at(self) -> datetime:
        """Its place among the user's actions. Repeating a keyless overwrite asks for that value anew."""
        return self.last_at if self.method in OVERWRITES and not self.has_key else self.first_at

    @property
    def kind(self) -> Kind:
        return kind_of(dead_letter=self.dead_letter, method=self.method)

    @property
    def is_task(self) -> bool:
        return self.kind == Kind.CELERY

    @property
    def is_reserved(self) -> bool:
        return self.state in (State.PENDING, State.SENDING)


class OperationInDoubt(Operation):
    """Gives the in-doubt inbox a ModelAdmin of its own."""

    class Meta:
        proxy = True


class KeptRequest(models.Model):
    """The request of an operation whose log has expired."""

    operation = models.OneToOneField(
        Operation, models.DO_NOTHING, primary_key=True, related_name="+", db_constraint=False
    )
    original = SealedField(null=True)
    # The log's masked copies of the original, as a sealed Original too.
    original_shown = SealedField(null=True)

    class Meta:
        db_table = "replay_kept_request"


class Question(models.Model):
    """When to ask the service again about an operation in doubt. One with no row is asked about at once."""

    operation = models.OneToOneField(
        Operation, models.DO_NOTHING, primary_key=True, related_name="+", db_constraint=False
    )
    # The operation's attempts when it was last asked about. A new send starts the backoff afresh.
    attempts = models.IntegerField()
    times_asked = models.IntegerField()
    due_at = models.DateTimeField()

    class Meta:
        db_table = "replay_question"
