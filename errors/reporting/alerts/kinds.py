"""The kinds of alert, and the Condition that a higher package adds to `CONDITIONS` to raise one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import models
from django.utils.translation import gettext_lazy as _

from errors.base.access.models import Application
from errors.base.core.extensions import ExtensionPoint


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
# These can come by the hundred. They are rate-limited separately, so that they never delay the others.
HIGH_VOLUME = (*EVENTS, AlertKind.SPIKE)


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


@dataclass(frozen=True)
class Condition:
    kind: AlertKind
    # Returns everything that is wrong now. An alert recovers when its finding is no longer returned.
    check: Callable[[Application], Iterable[Finding]]
    # How long a finding must last before anyone is told.
    min_duration: timedelta = timedelta()


CONDITIONS: ExtensionPoint[Condition] = ExtensionPoint("alert conditions")
