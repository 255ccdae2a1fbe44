from datetime import timedelta

from django.http import HttpResponse
from django.utils import timezone
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from errors.base.access.roles import Permission
from errors.base.web.charts import Chart, Series, domain_tone
from errors.base.web.pages import PageRequest, page, render_page
from errors.base.web.periods import LATEST, Window
from errors.mobile.models import TONES, Cause
from errors.registry.starters import is_unstarted
from errors.registry.usage import INBOX_SIZE
from portal.dashboard.figures import DASHBOARD, DEFAULT_PERIOD, Figures, figures_of
from portal.dashboard.traffic import Traffic
from replay.models import Job

JOBS_SHOWN = 6


@page(DASHBOARD.view)
def dashboard(request: PageRequest) -> HttpResponse:
    window = Window.parse({"period": request.GET.get("period")}, DEFAULT_PERIOD)
    figures = figures_of(request.actor, window, request.GET.get("environment"))
    environment = figures.environment
    jobs = [*figures.replay.paused_jobs, *figures.replay.running_jobs]
    chart = _chart(figures.traffic)
    return render_page(
        request,
        "dashboard/dashboard.html",
        title=_("Dashboard"),
        figures=figures,
        environment_filter=environment,
        # What keeps a link to the logs, and to the groups, in the same environment.
        of_logs=_more_parameters(environment.log_parameters()),
        of_groups=_more_parameters({"environment": environment.chosen} if len(environment.names) > 1 else {}),
        traffic=figures.traffic,
        replay=figures.replay,
        chart=chart,
        legend=[
            (each, series.tone) for each, series in zip(figures.traffic.domains, chart.series, strict=True)
        ],
        late_query=urlencode(figures.traffic.late.parameters) if figures.traffic.late else "",
        period=window.period,
        jobs=[(job, _progress(job)) for job in jobs[:JOBS_SHOWN]],
        causes=_causes(figures),
        more_codes=len(figures.unregistered_codes) >= INBOX_SIZE,
        is_first_run=request.actor.can(Permission.MANAGE) and is_unstarted(request.actor.application),
        now=timezone.now(),
    )


def _more_parameters(parameters: dict[str, str]) -> str:
    return f"&{urlencode(parameters)}" if parameters else ""


def _chart(traffic: Traffic) -> Chart:
    series = [Series(each.name, each.values, domain_tone(each.domain)) for each in traffic.domains]
    return Chart(
        traffic.start, timedelta(seconds=traffic.step_seconds), series, window=(traffic.since, LATEST)
    )


def _progress(job: Job) -> int:
    return 100 * (job.total - job.remaining) // max(job.total, 1)


def _causes(figures: Figures) -> list[tuple[Cause, int, int, str]]:
    """Each with its count, its percentage and its tone; none when no phone has reported."""
    total = sum(figures.mobile_logs.values())
    counts = [(cause, figures.mobile_logs[cause]) for cause in Cause if total]
    return [(cause, count, round(100 * count / total), TONES[cause]) for cause, count in counts]
