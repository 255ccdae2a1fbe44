from dataclasses import replace

from django.http import HttpResponse
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from errors.base.jsontext import pretty
from errors.base.web.charts import Series
from errors.base.web.filters import refuse_unknown
from errors.base.web.pages import PageRequest, page, render_page
from errors.base.web.paging import newest_first
from errors.base.web.periods import Window
from errors.ingest.sources.sentry.trail import trail_in
from errors.logs.counts import bars_of, count_late
from errors.mobile.causes import evidence_of
from errors.mobile.facets import DEFAULT_PERIOD, SAMPLE, count_logs
from errors.mobile.filters import MobileLogFilter, find_log
from errors.mobile.models import FACETS, TONES, Cause, MobileLog
from errors.mobile.rollups import OTHER

_CHIPS = {*FACETS, "correlation_id"}


@page(MobileLog.access.view)
def log_list(request: PageRequest) -> HttpResponse:
    application = request.actor.application
    given = {name: value for name, value in request.GET.dict().items() if value}
    refuse_unknown(given, [*MobileLogFilter.base_filters, "period", "cursor"])
    own = MobileLog.objects.filter(application=application)
    filters = MobileLogFilter(given, own)
    query, window, late = filters.chosen, Window.parse(given, DEFAULT_PERIOD), None
    if "since" not in query and query.keys() & {"correlation_id", "received_since"}:
        # What is asked for by id or by arrival must show whatever its date.
        oldest = filters.matching().order_by("timestamp").values_list("timestamp", flat=True).first()
        window = replace(window, since=min(oldest or window.since, window.since), period="")
    elif "until" not in query:
        late = count_late(given, window.since, lambda parameters: MobileLogFilter(parameters, own).qs)
    bars = bars_of(window)
    counts = count_logs(application, filters, bars)
    series = [
        Series(str(cause.label), counts.over_time.get(cause, [0] * len(bars)), TONES[cause])
        for cause in Cause
        if query.get("cause") in (None, cause)
    ]
    return render_page(
        request,
        "mobile/logs.html",
        title=_("Mobile logs"),
        query=query,
        rows=newest_first(request, filters.matching(since=bars.since)),
        chart=bars.chart(series),
        bars=bars,
        causes=[(cause, counts.tallies["cause"][cause]) for cause in Cause],
        splits=[(facet, label, counts.shares(facet)) for facet, label in FACETS.items()],
        sampled=SAMPLE if counts.sampled_since else None,
        overflow=OTHER,
        chips=[(given[name], _address(request, name)) for name in given if name in _CHIPS],
        kept={name: value for name, value in request.GET.dict().items() if name not in ("q", "cursor")},
        address=_address(request),
        period=window.period,
        late=late,
        late_address=late and f"?{urlencode(late.parameters)}",
    )


@page(MobileLog.access.view)
def log_page(request: PageRequest, log_id: int) -> HttpResponse:
    log = find_log(request.actor, log_id)
    trail = trail_in(log.extra)
    return render_page(
        request,
        "mobile/log.html",
        title=f"#{log.pk}",
        parent=(_("Mobile logs"), reverse("mobile-logs")),
        log=log,
        evidence=list(evidence_of(log)),
        trail=trail,
        extra=pretty(trail.rest) if trail.rest else "",
    )


def _address(request: PageRequest, *without: str) -> str:
    parameters = request.GET.copy()
    for name in ("cursor", *without):
        parameters.pop(name, None)
    return f"{request.path}?{parameters.urlencode()}"
