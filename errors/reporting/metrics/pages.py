"""The metrics at a glance, one metric in full, and its settings."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from errors.base.access.roles import Permission
from errors.base.web.forms import posted
from errors.base.web.pages import PageRequest, page, render_form, render_page
from errors.reporting.metrics import editing, reports
from errors.reporting.metrics.display import Display
from errors.reporting.metrics.forms import MetricForm, NewMetricForm
from errors.reporting.metrics.models import AttemptSeries, Metric
from errors.reporting.metrics.periods import Period
from errors.reporting.metrics.wording import formula

FORM = "insights/form.html"


@page(Permission.VIEW)
def metric_list(request: PageRequest) -> HttpResponse:
    period = Period.parse(request.GET.dict())
    return render_page(
        request,
        "insights/metrics.html",
        title=_("Metrics"),
        period=period,
        cards=[Display(report) for report in reports.all_reports(request.actor, period)],
        has_attempts=AttemptSeries.objects.filter(application=request.actor.application).exists(),
    )


@page(Permission.VIEW)
def metric_detail(request: PageRequest, slug: str) -> HttpResponse:
    report = reports.report_on(request.actor, slug, Period.parse(request.GET.dict()))
    return render_page(
        request,
        "insights/metric.html",
        title=str(report.metric),
        parent=(_("Metrics"), reverse("metrics")),
        metric=report.metric,
        period=report.period,
        shown=Display(report),
        formula=list(formula(report.selection)),
    )


@page(Permission.VIEW)
def metric_export(request: PageRequest, slug: str) -> HttpResponse:
    return reports.export(request.actor, slug, Period.parse(request.GET.dict()))


@page(Permission.MANAGE)
def metric_add(request: PageRequest) -> HttpResponse:
    form = NewMetricForm(posted(request))
    if form.is_valid():
        try:
            return redirect("metric", editing.create_metric(request.actor, form.cleaned_data).slug)
        except ValidationError as error:
            form.add_error(None, error)
    parent = (_("Metrics"), reverse("metrics"))
    return render_form(request, form, template=FORM, title=_("New metric"), submit=_("Add"), parent=parent)


@page(Permission.MANAGE)
def metric_edit(request: PageRequest, slug: str) -> HttpResponse:
    metric = request.actor.get(Metric.objects.all(), slug=slug)
    parent = (str(metric), reverse("metric", args=[slug]))
    form = MetricForm(posted(request), instance=metric)
    if form.is_valid():
        editing.change_metric(request.actor, slug, form.cleaned_data)
        return redirect("metric", slug)
    return render_form(
        request, form, template=FORM, title=_("Edit"), submit=_("Save"), parent=parent, slug=slug
    )


@page(Permission.MANAGE)
@require_POST
def metric_delete(request: PageRequest, slug: str) -> HttpResponse:
    editing.delete_metric(request.actor, slug)
    messages.success(request, _("The metric is deleted."))
    return redirect("metrics")
