"""Which codes really occur, from the logs' counters."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Max, OuterRef, Subquery, Sum
from django.db.models.functions import Left
from django.utils import timezone

from errors.base.access.actors import Actor
from errors.base.access.models import Application
from errors.base.access.roles import Permission
from errors.logs.models import ErrorLog, LogSeries, Rollup
from errors.logs.rollups import DAY, Bars, floor_to
from errors.registry.live import live_codes
from errors.registry.models import DismissedCode

RECENT_DAYS = 30
INBOX_SIZE = 200


class Sighting(NamedTuple):
    code: str
    logs: int
    last_seen: datetime


def recent_days() -> Bars:
    now = timezone.now()
    today = floor_to(now, DAY)
    return Bars(today - timedelta(days=RECENT_DAYS - 1), today + DAY, DAY)


def daily_logs(application: Application, codes: Collection[str]) -> dict[str, list[int]]:
    """A count for each of the recent days. A code with no recent log is left out."""
    rows = Rollup.objects.filter(application=application, series__error_code__in=list(codes))
    return recent_days().sums(rows, by="series__error_code")


def unregistered_codes(application: Application) -> list[Sighting]:
    """Codes in logs that the live release lacks and nobody has dismissed: the INBOX_SIZE most frequent."""
    series = LogSeries.objects.filter(application=application).exclude(
        error_code__in=["", *live_codes(application.pk)]
    )
    series = series.exclude(
        error_code__in=DismissedCode.objects.filter(application=application).values("code")
    )
    totals = series.values_list("error_code").annotate(total=Sum("logs"), last=Max("last_seen"))
    rows = totals.order_by("-total", "error_code")[:INBOX_SIZE]
    return [Sighting(code, int(logs), last_seen) for code, logs, last_seen in rows]


def unseen_codes(application: Application) -> list[str]:
    """Published codes that no log has carried."""
    published = live_codes(application.pk)
    series = LogSeries.objects.filter(application=application, error_code__in=list(published))
    return sorted(published.keys() - set(series.values_list("error_code", flat=True).distinct()))


def usual_status(application: Application, code: str) -> int | None:
    series = LogSeries.objects.filter(application=application, error_code=code, http_status__range=(400, 599))
    commonest = series.values_list("http_status").annotate(total=Sum("logs")).order_by("-total").first()
    return commonest[0] if commonest else None


def usual_sources(application: Application, code: str) -> list[tuple[str, str, int]]:
    """The commonest routes and exception classes of a code, with their counts."""
    series = LogSeries.objects.filter(application=application, error_code=code)
    return list(series.values_list("route", "exception_class").annotate(n=Sum("logs")).order_by("-n")[:5])


def example_logs(actor: Actor, code: str) -> list[Any]:
    """The newest log of each of the code's largest series; none for those who may not read logs."""
    if not actor.can(Permission.READ_LOGS):
        return []
    series = LogSeries.objects.filter(application=actor.application, error_code=code).order_by("-logs")
    newest = ErrorLog.objects.filter(series=OuterRef("pk")).order_by("-timestamp").values("id")[:1]
    ids = list(series.annotate(log=Subquery(newest)).values_list("log", flat=True)[:5])
    logs = ErrorLog.objects.filter(id__in=ids).order_by("-timestamp")
    return list(logs.values("id", "timestamp", "exception_class", excerpt=Left("message", 200)))
