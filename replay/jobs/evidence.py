"""The evidence behind a job's preview: whose successes are known, and what a person must decide."""

import json
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from errors.base.core.text import clean
from errors.logs.headers import tenant_headers
from errors.logs.models import ErrorLog
from replay.models import Item, ItemState, Job, Operation
from replay.models.operations import DERIVED_STATES, Withheld
from replay.operations.chains import chained_services
from replay.operations.splitting import FAR_APART
from replay.successes.reporting import Reports, Source

# Names of services and headers are gathered from this many operations.
SAMPLE = 1000
MAX_NAMES = 20


class ReportState(NamedTuple):
    service_name: str
    environment: str
    # None for a service that reports no successes.
    complete_until: datetime | None
    behind: bool


class Evidence(NamedTuple):
    reports: list[ReportState]
    # Those that a started job is waiting for.
    awaited: list[ReportState]
    tenant_headers: list[str]
    splittable: int
    entry_points: list[str]

    @property
    def is_overdue(self) -> bool:
        """Every job waits a moment for the next checkpoint. This is more than that."""
        return any(report.behind for report in self.awaited)


def summarise_evidence(job: Job) -> dict[str, Any]:
    """For `Job.summary`, once every item is checked."""
    sendable = Item.objects.filter(job=job, state=ItemState.PENDING, operation__dead_letter=False)
    rows = sendable.values_list(
        "target_id", "operation__service_name", "operation__caller", "operation__environment"
    ).distinct()
    # A caller's failure may be on its way too, and would take the place of its call.
    sources = {
        (target_id, name, environment.casefold())
        for target_id, *names, environment in rows
        for name in filter(None, names)
    }
    undecided = list(Operation.objects.filter(id__in=without_entry_point(job)[:SAMPLE]))
    return {
        "sources": sorted(sources),
        "splittable": splittable(job).count(),
        "entry_points": sorted(chained_services(undecided)),
        "tenant_headers": _tenant_header_names(job, sendable),
    }


def without_entry_point(job: Job) -> QuerySet[Item, int]:
    items = Item.objects.filter(job=job, state=ItemState.SKIPPED, reason=Withheld.ENTRY_POINT)
    return items.order_by("id").values_list("operation_id", flat=True)


def _tenant_header_names(job: Job, items: QuerySet[Item]) -> list[str]:
    logs = list(items.order_by("id").values_list("operation__log_id", "operation__log_received_at")[:SAMPLE])
    if not logs:
        return []
    ids, received = zip(*logs, strict=True)
    rows = ErrorLog.objects.filter(id__any=ids, received_at__range=(min(received), max(received))).exclude(
        headers=""
    )
    listed = job.application.tenant_headers
    names = {
        name
        for each in rows.values_list("headers", flat=True)
        for name in tenant_headers(json.loads(each), listed)
    }
    return sorted(map(clean, names))[:MAX_NAMES]


def splittable(job: Job) -> QuerySet[Operation]:
    """Those that may hold several actions."""
    far_apart = Q(state=ItemState.PENDING, operation__has_key=False) & Q(
        operation__last_at__gt=F("operation__first_at") + FAR_APART
    )
    items = Item.objects.filter(far_apart | Q(reason="several_hosts"), job=job)
    untouched = {"attempts": 0, "edited": False, "held": False, "state__in": DERIVED_STATES}
    return Operation.objects.filter(id__in=items.values("operation_id"), **untouched)


def _sources_of(job: Job, *, target_id: int | None = None) -> list[Source]:
    """The services whose reports bear on the job's sends."""
    rows = job.summary.get("evidence", {}).get("sources", ())
    return sorted({(name, environment) for each, name, environment in rows if target_id in (None, each)})


def awaited_reports(
    job: Job, reports: Reports, now: datetime, *, target_id: int | None = None
) -> list[Source]:
    """Nothing is sent before what the user did up to the job's start is known."""
    if job.ignores_reports or job.started_at is None:
        return []
    needed_until = min(job.started_at, now)
    sources = _sources_of(job, target_id=target_id)
    return [source for source in sources if reports.is_behind(source, needed_until=needed_until, now=now)]


def evidence_of(job: Job) -> Evidence:
    found, now = job.summary.get("evidence", {}), timezone.now()
    reports = Reports(job.application)
    states = {
        source: ReportState(*source, reports.complete_until(source), reports.is_behind(source, now=now))
        for source in _sources_of(job)
    }
    has_begun = job.started_at is not None and job.started_at <= now
    return Evidence(
        reports=list(states.values()),
        awaited=[states[source] for source in awaited_reports(job, reports, now)] if has_begun else [],
        tenant_headers=found.get("tenant_headers", []),
        splittable=found.get("splittable", 0),
        entry_points=found.get("entry_points", []),
    )
