"""Everything that the dashboard shows, for the page and the API."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Sum

from errors.base.access.actors import Actor
from errors.base.access.models import Application
from errors.base.access.roles import Access, Permission
from errors.base.scheduling.health import BackgroundHealth, background_health
from errors.base.web.periods import Window
from errors.console.groups.environments import failing_in
from errors.console.groups.listing import State, rows_in, state_counts
from errors.console.groups.summaries import GroupSummary, summarise
from errors.ingest.models import QuarantinedRecord
from errors.logs.counts import bars_of
from errors.logs.environments import EnvironmentFilter, logged_spellings
from errors.logs.models import LogGroup, Rollup
from errors.logs.rollups import Bars, covering
from errors.logs.setaside.models import SetAsideLog
from errors.mobile.facets import count_by_cause, phone_environments
from errors.mobile.models import Cause
from errors.registry.usage import unregistered_codes
from portal.dashboard.traffic import Traffic, traffic_of
from replay.overview import Overview, overview

DASHBOARD = Access(view=Permission.VIEW, change=Permission.VIEW)
DEFAULT_PERIOD = "24h"
GROUPS_SHOWN = 6


class BusyGroup(NamedTuple):
    summary: GroupSummary
    # In the period.
    logs: int


@dataclass(frozen=True)
class Figures:
    # No log of any kind has arrived yet.
    empty: bool
    environment: EnvironmentFilter
    health: BackgroundHealth
    traffic: Traffic
    # By listing.State.
    group_counts: dict[str, int]
    # Regressed groups, then new ones.
    fresh_groups: list[GroupSummary]
    busiest_groups: list[BusyGroup]
    replay: Overview
    mobile_logs: dict[str, int]
    quarantined: int
    set_aside: int
    unregistered_codes: list[str]


def figures_of(actor: Actor, window: Window, asked_environment: str | None) -> Figures:
    """With no environment asked for, they are production's, where there is one."""
    actor.require(DASHBOARD.view)
    application = actor.application
    bars = bars_of(window)
    known = logged_spellings(application) | phone_environments(application)
    environment = EnvironmentFilter.of(asked_environment, known)
    counts = state_counts(application, environment)
    fresh, busiest = _fresh_ids(application, environment), _busiest(application, bars, environment)
    groups = LogGroup.objects.filter(pk__in=[*fresh, *busiest]).select_related("triage__assignee")
    summaries = {summary.group.pk: summary for summary in summarise(application, groups, environment)}
    phones = count_by_cause(application, bars, environment).tallies["cause"]
    return Figures(
        empty=not known,
        environment=environment,
        health=background_health(),
        traffic=traffic_of(application, bars, environment),
        group_counts=counts,
        fresh_groups=[summaries[pk] for pk in fresh if pk in summaries],
        busiest_groups=[
            BusyGroup(summaries[pk], int(logs)) for pk, logs in busiest.items() if pk in summaries
        ],
        replay=overview(application, environment),
        mobile_logs={cause: phones[cause] for cause in Cause.values},
        quarantined=QuarantinedRecord.objects.filter(application=application).count(),
        set_aside=SetAsideLog.objects.filter(application=application).count(),
        unregistered_codes=[sighting.code for sighting in unregistered_codes(application)],
    )


def _fresh_ids(application: Application, environment: EnvironmentFilter) -> list[int]:
    """Regressed groups, then new ones. Half of the list is kept for new groups, if there are that many."""
    here = failing_in(application, environment)
    regressed, new = (
        list(
            rows_in(application, state)
            .filter(here)
            .order_by(order)
            .values_list("pk", flat=True)[:GROUPS_SHOWN]
        )
        for state, order in ((State.REGRESSED, "-regressed_at"), (State.NEW, "-appeared_at"))
    )
    room = max(GROUPS_SHOWN - len(new), GROUPS_SHOWN // 2)
    return [*regressed[:room], *new][:GROUPS_SHOWN]


def _busiest(application: Application, bars: Bars, environment: EnvironmentFilter) -> dict[int, int]:
    rows = Rollup.objects.filter(covering(bars.since, bars.until), application=application)
    totals = (
        rows.filter(environment.test("series__environment"))
        .exclude(series__group__in=rows_in(application, State.IGNORED).values("pk"))
        .values_list("series__group_id")
        .annotate(total=Sum("logs"))
    )
    return dict(totals.order_by("-total", "series__group_id")[:GROUPS_SHOWN])
