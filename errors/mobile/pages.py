from datetime import datetime, timedelta
from typing import Any

from django.http import HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from errors.base.access.roles import Permission
from errors.base.core.times import format_time
from errors.base.jsontext import pretty
from errors.base.web.api import validated
from errors.base.web.charts import Chart, Series
from errors.base.web.pages import PageRequest, page, render_page
from errors.console.groups.periods import chosen_period
from errors.mobile.causes import evidence_of
from errors.mobile.facets import SAMPLE, facets_of
from errors.mobile.finding import MobileQuery, find_log, matching_logs, newest_logs, with_id_recognised
from errors.mobile.models import FACETS, TONES, Cause
from errors.mobile.rollups import OTHER
from errors.mobile.windows import DEFAULT_PERIOD, window_of

_CHIPS = {*FACETS, "correlation_id", "environment"}


@page(Permission.READ_LOGS)
def log_list(request: PageRequest) -> HttpResponse:
    actor = request.actor
    given = {name: value for name, value in request.GET.dict().items() if value and name != "period"}
    query = with_id_recognised(actor, validated(MobileQuery, given))
    period = chosen_period(request.GET, DEFAULT_PERIOD)
    # What is asked for by id or by arrival must show whatever its date.
    any_date = "since" not in query and ("correlation_id" in query or "received_since" in query)
    if any_date:
        oldest = matching_logs(actor, query).order_by("timestamp").values_list("timestamp", flat=True).first()
        query["since"] = min(oldest or timezone.now(), window_of(query, period).since)
    bars = window_of(query, period)
    query["since"] = bars.since
    facets = facets_of(actor, query, bars)
    series = [
        Series(str(cause.label), facets.over_time.get(cause, [0] * len(bars)), TONES[cause])
        for cause in Cause
        if query.get("cause") in (None, cause)
    ]
    return render_page(
        request,
        "mobile/logs.html",
        title=_("Mobile logs"),
        query=query,
        rows=newest_logs(actor, query),
        chart=Chart(bars.start, bars.step, series),
        bars=bars,
        causes=[(cause, facets.causes.get(cause, 0)) for cause in Cause],
        splits=[(facet, label, facets.shares[facet]) for facet, label in FACETS.items()],
        sampled=SAMPLE if facets.sampled else None,
        overflow=OTHER,
        chips=[(given[name], _address(request, name)) for name in given if name in _CHIPS],
        kept={name: value for name, value in request.GET.dict().items() if name not in ("q", "cursor")},
        address=_address(request),
        period="" if any_date or given.keys() & {"since", "until"} else period,
        late=None if any_date or "until" in query else _late_arrivals(request, query, bars.since),
    )


@page(Permission.READ_LOGS)
def log_page(request: PageRequest, log_id: int) -> HttpResponse:
    log = find_log(request.actor, log_id)
    return render_page(
        request,
        "mobile/log.html",
        title=f"#{log.pk}",
        parent=(_("Mobile logs"), reverse("mobile-logs")),
        log=log,
        evidence=list(evidence_of(log)),
        extra=pretty(log.extra.encode()) if log.extra else "",
    )


def _address(request: PageRequest, *without: str) -> str:
    parameters = request.GET.copy()
    for name in ("cursor", *without):
        parameters.pop(name, None)
    return f"{request.path}?{parameters.urlencode()}"


def _late_arrivals(request: PageRequest, query: dict[str, Any], since: datetime) -> dict[str, Any]:
    received_since = timezone.now() - timedelta(days=1)
    earlier = query | {"since": None, "until": since, "received_since": received_since}
    return {
        "count": matching_logs(request.actor, earlier).count(),
        "received_since": format_time(received_since),
        "until": format_time(since),
    }
