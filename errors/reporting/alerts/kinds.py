"""What there are alerts about, and what a package offers to raise one.

A package lists its checks as `CONDITIONS` in its `conditions` module.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import models
from django.utils.translation import gettext_lazy as _

from errors.base.access.models import Application
from errors.base.core.extensions import ExtensionPoint


class AlertKind(models.TextChoices):
    """The most pressing first: a digest lists them in this order."""

    BOOKS = "books", _("The books do not add up")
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
# These come in storms, and are paced apart from the rest so that they never delay it.
STORMY = (*EVENTS, AlertKind.SPIKE)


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
    # Everything that is wrong now. An alert that it stops returning has recovered.
    check: Callable[[Application], Iterable[Finding]]
    # How long a finding must last before anyone is told.
    patience: timedelta = timedelta()


CONDITIONS: ExtensionPoint[Condition] = ExtensionPoint("alert conditions")
