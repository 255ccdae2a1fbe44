"""A report in words, for its page and its Markdown."""

from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from errors.base.web.templatetags.errata import number
from errors.console.groups.summaries import heading, short_id
from errors.logs.environments import EVERY
from errors.reporting.metrics.readings import Unit
from errors.reporting.metrics.wording import in_unit
from errors.search.filters import TIMES
from portal.incidents.outcomes import STILL_LOST, Cost, Outcome
from portal.incidents.report import Report


class Step(NamedTuple):
    label: str
    # None when it has not happened.
    at: datetime | None
    remark: str


def subject(report: Report) -> str:
    """A filter's own words are left out where they may name a user, since a report gets passed around."""
    scope = report.scope
    if group := scope.group:
        names = [heading(group), group.error_code, group.service_name, short_id(group.pk)]
    elif scope.is_private:
        names = [_("Logs found by a search")]
    else:
        given = scope.selection.filter.parameters.items()
        names = [value if name == "q" else f"{name}={value}" for name, value in given if name not in TIMES]
    environment = [] if scope.environment.chosen == EVERY else [scope.environment.chosen]
    return " · ".join(dict.fromkeys(filter(None, [*(names or [_("All logs")]), *environment])))


def verdict(report: Report) -> tuple[str, str]:
    """A sentence and its tone."""
    lost = {"count": number(report.outcomes.still_lost)}
    if not (report.logs or report.outcomes.operations):
        return _("No logs match."), "muted"
    if report.open_groups:
        return _("Not fixed yet. Operations still lost: %(count)s.") % lost, "bad"
    if report.outcomes.still_lost:
        sentence = (
            _("Fixed. Operations still lost: %(count)s.")
            if report.fixed_at
            else _("Operations still lost: %(count)s.")
        )
        return sentence % lost, "warn"
    if report.unsorted_logs:
        return _("Not all logs are counted yet."), "muted"
    return _("Fixed, and no work is lost.") if report.fixed_at else _("No work is lost."), "good"


def timeline(report: Report) -> list[Step]:
    """In order. Beginning, noticing and fixing are there even if they have not happened."""
    if (began_at := report.began_at) is None:
        return []

    def step(label: str, at: datetime | None, remark: str = "") -> Step:
        if at is None:
            return Step(label, None, remark)
        after = _("after %(time)s") % {"time": in_unit(max((at - began_at).total_seconds(), 0), Unit.SECONDS)}
        return Step(label, at, ", ".join(filter(None, (after, remark))))

    by_alert = report.alerted_at is not None and report.noticed_at == report.alerted_at
    how = _("by an alert") if by_alert else _("by a person")
    still_open = _("Open groups: %(count)s") % {"count": number(report.open_groups)}
    steps = [
        step(
            _("Noticed"),
            report.noticed_at,
            how if report.noticed_at else _("No alert was delivered, and no group was triaged"),
        ),
        step(pgettext("incident", "Fixed"), report.fixed_at, still_open if report.open_groups else ""),
        step(_("Last failure"), report.last_failure_at),
    ]
    if by_alert and report.first_action_at and report.first_action_at < (report.fixed_at or report.made_at):
        steps.append(step(_("Taken up"), report.first_action_at))
    if report.outcomes.last_recovery_at:
        steps.append(step(_("Last recovery"), report.outcomes.last_recovery_at))
    steps.sort(key=lambda each: (each.at is None, each.at or began_at))
    return [Step(_("Began"), began_at, ""), *steps]


def headline_figures(report: Report) -> list[tuple[str, int]]:
    outcomes = report.outcomes
    return [
        (_("Users hit"), outcomes.users),
        (_("Operations hit"), outcomes.operations),
        (str(Outcome.BY_REPLAY.label), outcomes.counts[Outcome.BY_REPLAY]),
        (str(Outcome.BY_USERS.label), outcomes.counts[Outcome.BY_USERS]),
        (_("Still lost"), outcomes.still_lost),
        (_("Users with lost work"), outcomes.users_with_lost_work),
    ]


def outcome_rows(report: Report) -> list[tuple[str, int, str]]:
    """Those that occurred, each with its label, its count and a tone."""
    tones = {Outcome.BY_REPLAY: "good", Outcome.BY_USERS: "info", Outcome.APPLIED: "good"}
    tones |= dict.fromkeys(STILL_LOST, "bad") | {Outcome.WAITING: "warn", Outcome.IN_DOUBT: "doubt"}
    counts = report.outcomes.counts
    return [(str(each.label), counts[each], tones.get(each, "muted")) for each in Outcome if counts[each]]


def cost_table(report: Report) -> list[list[str]]:
    """With a header, or empty. A metric without a price shows operations."""
    header = [_("Metric"), _("At stake"), pgettext("cost", "Recovered"), pgettext("cost", "Lost")]
    rows = [_cost_row(cost) for cost in report.outcomes.costs]
    return [header, *rows] if rows else []


def cost_remarks(report: Report) -> list[str]:
    costs = report.outcomes.costs
    if not costs:
        return [_("No cost metric covers these failures.")]
    remarks = (
        [_("An operation may count in several metrics, so they do not add up.")] if len(costs) > 1 else []
    )
    if any(cost.failed is None for cost in costs):
        remarks.append(_("A metric with no cost per operation shows operations."))
    return remarks


def _cost_row(cost: Cost) -> list[str]:
    def shown(money: Decimal | None, operations: int) -> str:
        return (
            number(operations) if money is None else in_unit(float(money), Unit.MONEY, cost.metric.currency)
        )

    return [
        str(cost.metric),
        shown(cost.failed, cost.operations),
        shown(cost.recovered, cost.operations_recovered),
        shown(cost.lost, cost.operations - cost.operations_recovered),
    ]
