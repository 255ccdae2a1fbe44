"""The kinds of alert, and the Condition that a higher package adds to `CONDITIONS` to raise one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db import models
from django.utils.translation import gettext_lazy as _

from errors.base.access.models import Application
from errors.base.core.extensions import ExtensionPoint
from errors.logs.environments import PRODUCTION


class AlertKind(models.TextChoices):
    """The most pressing first: a digest lists them in this order."""

    INCONSISTENCY = "books", _("Replay records are inconsistent")
    WORKER = "worker", _("Workers stalled")
    DISK = "disk", _("Disk filling")
    IN_DOUBT = "in_doubt", _("Operations in doubt")
    JOB_PAUSED = "job_paused", _("Replay job paused")
    DEAD_LETTERS = "dead_letters", _("Dead letters cannot be read")
    HELD = "held", _("Held requests growing")
    UPKEEP = "upkeep", _("Background work failing")
    METRIC = "metric", _("Metric past its threshold")
    SPIKE = "spike", _("Spike")
    MOBILE_SPIKE = "mobile_spike", _("Spike in the mobile app")
    REGRESSION = "regression", _("Regression")
    NEW_GROUP = "new_group", _("New group")


# These happen once, so they have no recovery.
EVENTS = (AlertKind.NEW_GROUP, AlertKind.REGRESSION)


class Priority(models.TextChoices):
    """Each has its own rate limit in a channel, so what comes by the hundred never delays the others."""

    URGENT = "urgent"
    # Regressions and spikes.
    RECURRING = "recurring"
    # New groups that lose work, and the other new groups.
    LOST_WORK = "lost_work"
    BULK = "stormy"
    TEST = "test"
    # A signed event, which has no rate limit.
    EVENT = "event"


class EventType(models.TextChoices):
    """What a signed webhook can be told besides alerts."""

    OPERATION_RECOVERED = "operation.recovered", _("An operation is recovered (with its user's id)")
    JOB_FINISHED = "job.finished", _("A replay job has finished")
    GROUP_RESOLVED = "group.resolved", _("A group is resolved")


@dataclass(frozen=True)
class Finding:
    # The address of the page that solves it.
    link: str
    # What `wording` puts into the sentence. Never a payload, a message or a user id.
    facts: dict[str, str | float] = field(default_factory=dict)
    # Tells findings of one kind apart.
    key: str = ""
    team: str = ""
    # An open alert is sent again when this rises.
    level: int = 0
    priority: str = Priority.URGENT
    # Empty when it belongs to none. Every channel may then hear it.
    environment: str = ""
    # A message counts the users and operations of this group, from this time on.
    group_id: int | None = None
    began_at: datetime | None = None


def key_in(environment: str, subject: object = "") -> str:
    """A finding's key, for a subject that may be wrong in several environments at once."""
    return str(subject) if environment == PRODUCTION else f"{subject} in {environment}"


@dataclass(frozen=True)
class Condition:
    kind: AlertKind
    # Returns everything that is wrong now. An alert recovers when its finding is no longer returned.
    check: Callable[[Application], Iterable[Finding]]
    # How long a finding must last before anyone is told.
    min_duration: timedelta = timedelta()


CONDITIONS: ExtensionPoint[Condition] = ExtensionPoint("alert conditions")
