from django.db.models import Count, DateTimeField, F, Func, Value
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from errors.base.core.times import EPOCH
from errors.base.web.charts import Chart, Series
from errors.base.web.pages import PageRequest, page, render_page
from errors.base.web.periods import LATEST
from errors.logs.counts import MAX_BARS
from errors.logs.rollups import MINUTE, Bars
from errors.reporting.alerts.models import Alert
from errors.reporting.metrics.readings import bar_starts
from portal.incidents import markdown, wording
from portal.incidents.report import Report, report_on
from portal.incidents.scope import REPORTS, Scope

MIN_CHARTED = 20 * MINUTE


@page(REPORTS.view)
def report_page(request: PageRequest) -> HttpResponse:
    report = _asked_for(request)
    return render_page(
        request,
        "incidents/report.html",
        title=_("Incident report"),
        report=report,
        environment_filter=report.scope.environment,
        subject=wording.subject(report),
        verdict=wording.verdict(report),
        figures=wording.headline_figures(report),
        timeline=wording.timeline(report),
        outcomes=wording.outcome_rows(report),
        costs=wording.cost_table(report),
        cost_remarks=wording.cost_remarks(report),
        more_groups=report.group_count - len(report.groups),
        chart=_chart(report),
        logs_query=urlencode(report.scope.log_parameters()),
        markdown=markdown.as_markdown(report),
    )


@page(REPORTS.view)
def report_file(request: PageRequest) -> HttpResponse:
    return markdown.download(_asked_for(request))


@page(REPORTS.view)
def report_of_alert(request: PageRequest, alert_id: int) -> HttpResponse:
    """A link for messages, where a query's ampersands would be escaped."""
    alert = request.actor.get(Alert.objects.exclude(group_id=None), pk=alert_id)
    query = {
        "group": alert.group_id,
        "since": alert.began_at and alert.began_at.isoformat(),
        "environment": alert.environment,
    }
    return redirect(reverse("incident", query={name: str(value) for name, value in query.items() if value}))


def _asked_for(request: PageRequest) -> Report:
    return report_on(Scope(request.actor, request.GET.dict()))


def _chart(report: Report) -> Chart | None:
    if report.began_at is None or report.last_failure_at is None:
        return None
    until = max(report.last_failure_at + MINUTE, report.began_at + MIN_CHARTED)
    bars = Bars.over(report.began_at, until, at_most=MAX_BARS)
    bar = Func(
        Value(bars.step), F("timestamp"), Value(EPOCH), function="date_bin", output_field=DateTimeField()
    )
    logs = dict(report.scope.logs.annotate(bar=bar).values_list("bar").annotate(Count("id")))
    series = [Series(_("Logs"), [logs.get(start, 0) for start in bar_starts(bars)])]
    selection = report.scope.selection
    return Chart(bars.start, bars.step, series, window=(selection.since or EPOCH, selection.until or LATEST))
