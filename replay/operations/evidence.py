"""What a job's preview rests on: whose successes are known, and what needs a person's word."""

from datetime import datetime
from typing import Any

from django.db.models import Count, F, Q, QuerySet

from replay.models import Item, ItemState, Job, Operation
from replay.models.operations import AT_REST, Withheld
from replay.operations.splitting import FAR_APART
from replay.successes.reporting import Reports, Source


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
    undecided = Item.objects.filter(job=job, state=ItemState.SKIPPED, reason=Withheld.ENTRY_POINT)
    return {
        "sources": sorted(sources),
        "splittable": splittable(job).count(),
        "entry_points": dict(undecided.values_list("operation__service_name").annotate(Count("id"))),
    }


def splittable(job: Job) -> QuerySet[Operation]:
    """Those that may hold several actions."""
    far_apart = Q(state=ItemState.PENDING, operation__has_key=False) & Q(
        operation__last_at__gt=F("operation__first_at") + FAR_APART
    )
    items = Item.objects.filter(far_apart | Q(reason="several_hosts"), job=job)
    untouched = {"attempts": 0, "edited": False, "held": False, "state__in": AT_REST}
    return Operation.objects.filter(id__in=items.values("operation_id"), **untouched)


def sources_of(job: Job, *, target_id: int | None = None) -> list[Source]:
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
    sources = sources_of(job, target_id=target_id)
    return [source for source in sources if reports.is_behind(source, needed_until=needed_until, now=now)]
