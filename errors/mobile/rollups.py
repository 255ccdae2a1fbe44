"""Keeps the roll-ups equal to the stored logs. Hold `lock_mobile_logs` while calling these."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, timedelta

from django.db.models import Count

from errors.base.core.sql import as_json, run_sql
from errors.logs.rollups import SPAN_SECONDS
from errors.mobile.models import FACETS, FacetValue, MobileLog

# Anyone may hold the mobile key. The limit is daily, so a flood of invented values spoils only one day.
VALUES_PER_DAY = 500
OTHER = "(other)"
# How long a log of cause `app` waits for a server log before it is added to the totals.
SERVER_LOG_WAIT = timedelta(minutes=2)


def mark_overflow(logs: Sequence[MobileLog]) -> None:
    by_day: dict[tuple[int, date], list[MobileLog]] = defaultdict(list)
    for log in logs:
        by_day[log.application_id, log.received_at.date()].append(log)
    for (application_id, day), members in by_day.items():
        offered = dict.fromkeys((facet, getattr(log, facet)) for log in members for facet in FACETS)
        refused = _admit(application_id, day, list(offered))
        for log in members:
            log.overflowed = [facet for facet in FACETS if (facet, getattr(log, facet)) in refused]


def _admit(application_id: int, day: date, offered: list[tuple[str, str]]) -> set[tuple[str, str]]:
    """Returns the (facet, value) pairs that are past the day's limit."""
    today = FacetValue.objects.filter(application_id=application_id, day=day)
    known = set(today.filter(value__in={value for _, value in offered}).values_list("facet", "value"))
    new = [pair for pair in offered if pair not in known]
    if not new:
        return set()
    used = Counter(dict(today.values_list("facet").annotate(Count("value"))))
    admitted, refused = [], set()
    for facet, value in new:
        used[facet] += 1
        if used[facet] > VALUES_PER_DAY:
            refused.add((facet, value))
        else:
            admitted.append(FacetValue(application_id=application_id, day=day, facet=facet, value=value))
    FacetValue.objects.bulk_create(admitted)
    return refused


def roll_up(*, added: Sequence[MobileLog] = (), removed: Sequence[MobileLog] = ()) -> None:
    changes: Counter[tuple[int, int, str, str, str]] = Counter()
    for sign, logs in ((1, added), (-1, removed)):
        for log in logs:
            minute = int(log.timestamp.timestamp() // 60)
            for facet in FACETS:
                value = OTHER if facet in log.overflowed else getattr(log, facet)
                changes[log.application_id, minute, facet, value, str(log.cause)] += sign
    if changes:
        encoded = as_json([(*key, change) for key, change in changes.items()])
        run_sql(__package__, "roll_up", {"changes": encoded, "spans": SPAN_SECONDS})


def add_to_totals(logs: Sequence[MobileLog]) -> None:
    """The totals by cause only ever rise, as a Prometheus counter must."""
    if logs:
        applications, causes = [log.application_id for log in logs], [str(log.cause) for log in logs]
        run_sql(__package__, "add_to_totals", {"applications": applications, "causes": causes})
