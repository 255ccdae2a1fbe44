"""Counts the records that were no failures, so that a sender whose errors go unseen can find out why."""

from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db.models import Max, Sum
from django.utils import timezone

from errors.base.access.actors import Actor
from errors.base.core.sql import as_json, run_sql
from errors.base.core.text import clean
from errors.base.masking import Report
from errors.ingest.intake import Arrival
from errors.ingest.models import IgnoredCount

KEPT_FOR = timedelta(days=7)
MAX_LISTED = 100
# In one batch, the services past this many are counted under no name.
MAX_SERVICES = 200
SERVICE_LENGTH = 200

# By reason and service.
Counts = Counter[tuple[str, str]]


def masked_counts(counts: Counts, arrival: Arrival) -> Counts:
    masked: Counts = Counter()
    for place, ((reason, service_name), count) in enumerate(counts.items()):
        named = Report(fields={"service_name": service_name if place < MAX_SERVICES else ""})
        masked[reason, clean(arrival.rules.masker.mask(named).fields["service_name"], SERVICE_LENGTH)] += (
            count
        )
    return masked


def count_ignored(batches: Iterable[tuple[Arrival, Counts]]) -> None:
    """Call it last in a transaction: every sender of a service's lines waits for the same rows."""
    rows = [
        {
            "application_id": arrival.rules.application_id,
            "source": str(arrival.source),
            "service_name": service_name,
            "reason": str(reason),
            "records": count,
            "last_at": arrival.received_at,
        }
        for arrival, counts in batches
        for (reason, service_name), count in counts.items()
    ]
    run_sql(__package__, "count_ignored", {"rows": as_json(rows)})


def recently_ignored(actor: Actor) -> list[IgnoredCount]:
    """Totals over the days that are kept, largest first. They are not rows that could be saved."""
    actor.require(IgnoredCount.access.view)
    days = IgnoredCount.objects.filter(application=actor.application, last_at__gte=timezone.now() - KEPT_FOR)
    totals: Any = days.values_list("source", "service_name", "reason").annotate(
        total=Sum("records"), last=Max("last_at")
    )
    return [
        IgnoredCount(source=source, service_name=service_name, reason=reason, records=total, last_at=last)
        for source, service_name, reason, total, last in totals.order_by("-total", "service_name")[
            :MAX_LISTED
        ]
    ]
