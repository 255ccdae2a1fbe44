"""Figures and formulas as a person reads them."""

from collections.abc import Iterator
from decimal import Decimal

from django.utils.formats import number_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext_lazy

from errors.base.web.templatetags.errata import number
from errors.reporting.metrics.readings import Unit
from errors.reporting.metrics.selection import Selection
from errors.reporting.metrics.standard import MetricKind

# Each figure's label, and its unit unless it is a plain count.
FIGURES = {
    "attempts": (pgettext_lazy("metric figure", "Attempts"), None),
    "failures": (pgettext_lazy("metric figure", "Failures"), None),
    "failures_without_attempts": (gettext_lazy("Of them with no attempt reported"), None),
    "per_1000_attempts": (gettext_lazy("Failures per 1,000 attempts"), Unit.PER_THOUSAND),
    "recovered": (pgettext_lazy("metric figure", "Of them recovered"), None),
    "value_with_recovered": (gettext_lazy("With recovered ones"), Unit.PERCENT),
    "operations_failed": (gettext_lazy("Operations failed"), None),
    "operations_recovered": (gettext_lazy("Operations recovered"), None),
    "operations_lost": (gettext_lazy("Operations lost"), None),
    "operations_waiting": (gettext_lazy("Still waiting"), None),
    "money_recovered": (gettext_lazy("Saved by replay"), Unit.MONEY),
    "resolutions": (gettext_lazy("Resolutions"), None),
    "median": (gettext_lazy("Median"), Unit.SECONDS),
    "p95": (gettext_lazy("95th percentile"), Unit.SECONDS),
    "mean": (gettext_lazy("Mean"), Unit.SECONDS),
}
# What follows a value whose figure alone would not say what it is.
UNIT_CAPTIONS = {
    Unit.FAILURES: gettext_lazy("failures in all"),
    Unit.OPERATIONS: gettext_lazy("operations lost"),
}
TIME_UNITS = [
    (86400, pgettext_lazy("days", "d")),
    (3600, pgettext_lazy("hours", "h")),
    (60, pgettext_lazy("minutes", "min")),
    (1, pgettext_lazy("seconds", "s")),
]
_FORMULAS = {
    MetricKind.SUCCESS: gettext_lazy("Attempts that did not fail, divided by all attempts."),
    MetricKind.RATE: gettext_lazy("Failures divided by attempts."),
    MetricKind.COUNT: gettext_lazy(
        "The number of failures. Where attempts are known, also per 1,000 of them."
    ),
    MetricKind.COST: gettext_lazy(
        "Operations that failed, less those recovered, times the cost of one. Retries are one operation."
    ),
    MetricKind.DELAY: gettext_lazy(
        "The median time from an operation's first failure to its recovery in the period."
    ),
    MetricKind.RESOLUTION: gettext_lazy(
        "The mean time from a group's first log, or its regression, to its resolution in the period."
    ),
}


def in_unit(value: float | None, unit: str | None, currency: str = "") -> str:
    """Such as 97.5%, 1,200.00 RUB or 2 min 5 s."""
    if value is None:
        return "—"
    if unit == Unit.SECONDS:
        return _duration(value)
    # Rounding must not turn a few failures into none.
    if 0 < value < 0.01:
        shown = f"<{number_format(0.01)}"
    elif unit == Unit.MONEY:
        shown = number_format(f"{value:.2f}", 2, force_grouping=True)
    else:
        shown = number(min(value, 99.99) if unit == Unit.PERCENT and value < 100 else value)
    return f"{shown}%" if unit == Unit.PERCENT else f"{shown} {currency}" if unit == Unit.MONEY else shown


def typed_cost(cost: Decimal) -> Decimal:
    """With two decimals, or as many more as it needs."""
    cents = round(cost, 2)
    return cents if cents == cost else cost.normalize()


def _duration(seconds: float) -> str:
    """The two largest units."""
    left = round(seconds)
    parts: list[str] = []
    for size, name in TIME_UNITS:
        amount, left = divmod(left, size)
        if amount or parts:
            parts.append(f"{amount}\u00a0{name}" if amount else "")
    return " ".join(parts[:2]).strip() or f"0\u00a0{TIME_UNITS[-1][1]}"


def formula(selection: Selection) -> Iterator[str]:
    """Sentences that say exactly what is counted."""
    metric = selection.metric
    yield str(_FORMULAS[MetricKind(metric.kind)])
    if metric.all_failures:
        yield _("Every failure counts, whatever its code.")
    if selection.codes:
        yield _("Codes: %(list)s.") % {"list": ", ".join(selection.codes)}
    if selection.statuses:
        named = {"list": ", ".join(map(str, selection.statuses)), "domain": metric.status_domain}
        if metric.status_domain is None:
            yield _("Any failure with HTTP status %(list)s counts.") % named
        else:
            yield _("Any failure in domain %(domain)s with HTTP status %(list)s counts.") % named
    yield (
        _("Routes: %(list)s.") % {"list": ", ".join(selection.routes)}
        if selection.routes
        else _("On all routes.")
    )
    if metric.services:
        yield _("Services: %(list)s.") % {"list": ", ".join(metric.services)}
    if selection.candidates.environment.hidden:
        yield _("Environment: %(name)s.") % {"name": selection.candidates.environment.chosen}
    if metric.kind == MetricKind.COST and metric.cost_per_operation is not None:
        price = number_format(typed_cost(metric.cost_per_operation), force_grouping=True)
        yield _("One operation costs %(price)s.") % {"price": f"{price} {metric.currency}"}
    yield _("Failures caused by Errata's own replays are left out.")
