"""Puts an alert into words, in the active language."""

import re

from django.utils.translation import gettext, pgettext
from django.utils.translation import gettext_lazy as _

from errors.base.core.text import clean
from errors.base.web.templatetags.errata import number
from errors.console.groups.summaries import short_id
from errors.reporting.alerts.impact import Impact
from errors.reporting.alerts.kinds import AlertKind
from errors.reporting.alerts.models import Alert
from errors.reporting.metrics.models import Metric
from errors.reporting.metrics.readings import Unit
from errors.reporting.metrics.wording import in_unit

MAX_FACT_LENGTH = 240
_SPACING = re.compile(r"[\s\x00-\x1f\x7f]+")

_DETAILS = {
    AlertKind.INCONSISTENCY: _("Problems found by the last consistency check: %(count)s."),
    AlertKind.WORKER: _(
        "Due work has waited for %(minutes)s min. Replay and background work are at a standstill."
    ),
    AlertKind.DISK: _("%(percent)s%% used, %(free_gb)s GB left."),
    AlertKind.IN_DOUBT: _("Waiting for a person's decision: %(count)s."),
    AlertKind.JOB_PAUSED: "%(job)s. %(reason)s",
    AlertKind.DEAD_LETTERS: "%(service)s. %(reason)s",
    AlertKind.HELD: _("Past retention, and neither recovered nor dismissed: %(count)s."),
    AlertKind.UPKEEP: "%(job)s",
    AlertKind.METRIC: _("%(metric)s is %(value)s over %(minutes)s min; the threshold is %(threshold)s."),
    AlertKind.SPIKE: _("%(group)s. Logs in 10 min: %(logs)s, usually %(usual)s."),
    AlertKind.MOBILE_SPIKE: _("Failures of the app itself in 10 min: %(logs)s, usually %(usual)s."),
    AlertKind.REGRESSION: "%(group)s",
    AlertKind.NEW_GROUP: "%(group)s",
}
_SET_ASIDE = _("Logs that the %(job)s feed has set aside: %(set_aside)s.")


def details(alert: Alert) -> str:
    template = _SET_ASIDE if "set_aside" in alert.facts else _DETAILS[AlertKind(alert.kind)]
    return str(template) % _facts(alert)


def headline(kind: str, *, recovered: bool) -> str:
    label = str(AlertKind(kind).label)
    return pgettext("alert", "Over: %(alert)s") % {"alert": label} if recovered else label


def sentence(alert: Alert, *, recovered: bool) -> str:
    """A recovery names its subject and leaves out the figures, which no longer hold."""
    title = headline(alert.kind, recovered=recovered)
    if not recovered:
        return f"{title}: {details(alert)}"
    facts = _facts(alert)
    subject = next(filter(None, map(facts.get, ("group", "job", "metric", "service"))), "")
    return f"{title} ({subject})" if subject else title


def context_lines(alert: Alert, impact: Impact | None) -> list[str]:
    """What follows the sentence in a message: where it broke, and whom it hit."""
    counts = []
    if impact:
        more = "+" if impact.is_capped else ""
        counts = [
            gettext("users: %(count)s") % {"count": number(impact.users) + more},
            gettext("operations: %(count)s") % {"count": number(impact.operations) + more},
        ]
    scope = [short_id(alert.group_id) if alert.group_id else "", _shown(alert.environment), *counts]
    lines = [_shown(alert.facts.get("frame", "")), " · ".join(filter(None, scope))]
    return list(filter(None, lines))


def with_unit(value: float, unit: str, currency: str) -> str:
    shown = in_unit(value, unit, currency)
    is_bare = unit in (Unit.FAILURES, Unit.OPERATIONS, Unit.PER_THOUSAND)
    return f"{shown} ({Unit(unit).label})" if is_bare else shown


def _facts(alert: Alert) -> dict[str, str]:
    facts = dict(alert.facts)
    if "metric" in facts:
        facts["metric"] = str(Metric(name=facts["metric"]))
        facts["value"] = with_unit(facts["value"], facts["unit"], facts["currency"])
        facts["threshold"] = in_unit(facts["threshold"], facts["unit"], facts["currency"])
    if "reason" in facts:
        facts["reason"] = gettext(facts["reason"])
    return {name: _shown(value) for name, value in facts.items()}


def _shown(value: str | float) -> str:
    """Senders choose some of this text, so it is kept to one short line."""
    return clean(_SPACING.sub(" ", value), MAX_FACT_LENGTH) if isinstance(value, str) else number(value)
