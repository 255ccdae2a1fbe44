"""The metrics at a glance, one metric's report, and its settings."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import ValidationError
from django.db.models import Field, Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils.translation import gettext_lazy as _

from errors.base.core.problems import Invalid
from errors.base.web.forms import ListField
from errors.base.web.menu import Section
from errors.base.web.modeladmin import ApplicationAdmin
from errors.base.web.pages import PageRequest, render_page
from errors.logs.environments import EnvironmentFilter
from errors.reporting.metrics import editing, reports
from errors.reporting.metrics.attempts import metric_environment
from errors.reporting.metrics.display import Display
from errors.reporting.metrics.models import AttemptSeries, Metric
from errors.reporting.metrics.periods import Period
from errors.reporting.metrics.wording import formula, typed_cost


class MetricForm(forms.ModelForm):
    class Meta:
        localized_fields = ["cost_per_operation"]

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if cost := self.instance.cost_per_operation:
            self.initial["cost_per_operation"] = typed_cost(cost)

    def clean_currency(self) -> str:
        return str(self.cleaned_data["currency"]).upper()


@admin.register(Metric)
class MetricAdmin(ApplicationAdmin):
    url_prefix, lookup_field, lookup_argument = "metrics/", "slug", "slug:slug"
    # A metric's own address is its report. "add/" alone would hide a metric with that slug.
    add_path, change_path = "add/new/", "edit/"
    title, icon, section, menu_order = _("Metrics"), "monitoring", Section.INSIGHTS, 10
    add_label = _("New metric")
    delete_question = _("Delete this metric and the alert rules on it? The logs stay.")
    form = MetricForm

    def get_urls(self) -> list[URLPattern]:
        return [
            *super().get_urls(),
            self.route("<slug:slug>/", "report", self.report_view, self.access.view),
            self.route("<slug:slug>/export/", "export", self.export_view, self.access.view),
        ]

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        """There is no read-only form: the report says what a metric counts."""
        return self.has_write_permission(request) if obj else super().has_view_permission(request)

    def changelist_view(self, request: PageRequest, extra_context: dict[str, Any] | None = None) -> Any:
        """A card with its figure for every metric, in place of a table."""
        period, environment = _asked(request)
        return render_page(
            request,
            "insights/metrics.html",
            title=self.title,
            period=period,
            environment_filter=environment,
            cards=[Display(report) for report in reports.all_reports(request.actor, period, environment)],
            has_attempts=AttemptSeries.objects.filter(application=request.actor.application).exists(),
        )

    def report_view(self, request: PageRequest, slug: str) -> HttpResponse:
        report = reports.report_on(request.actor, slug, *_asked(request))
        return render_page(
            request,
            "insights/metric.html",
            title=str(report.metric),
            parent=(str(self.title), reverse(self.url_name("changelist"))),
            metric=report.metric,
            period=report.period,
            environment_filter=report.environment,
            shown=Display(report),
            formula=list(formula(report.selection)),
        )

    def export_view(self, request: PageRequest, slug: str) -> HttpResponse:
        return reports.export(request.actor, slug, *_asked(request))

    def get_fields(self, request: PageRequest, obj: Metric | None = None) -> list[str]:
        return editing.EDITABLE if obj else ["slug", *editing.EDITABLE]

    def formfield_for_dbfield(
        self, db_field: Field, request: PageRequest, **options: Any
    ) -> forms.Field | None:
        if isinstance(db_field, ArrayField):
            options["form_class"] = ListField
        return super().formfield_for_dbfield(db_field, request, **options)

    def render_change_form(self, request: PageRequest, context: dict[str, Any], **options: Any) -> Any:
        response = super().render_change_form(request, context, **options)
        if metric := options["obj"]:
            parent = (response.context_data["title"], self.row_url(metric, "report"))
            response.context_data |= {"title": _("Edit"), "parent": parent}
        return response

    def save_model(self, request: PageRequest, obj: Any, form: forms.ModelForm, change: bool) -> None:
        if change:
            editing.change_metric(request.actor, obj.slug, form.cleaned_data)
            return
        try:
            obj.pk = editing.create_metric(request.actor, form.cleaned_data).pk
        except ValidationError as error:
            # The form has checked everything but whether the slug is taken.
            raise Invalid(f"slug: {error.messages[0]}") from None

    def response_change(self, request: PageRequest, obj: Any) -> HttpResponse:
        return redirect(self.row_url(obj, "report"))

    def delete_model(self, request: PageRequest, obj: Any) -> None:
        editing.delete_metric(request.actor, obj.slug)


def _asked(request: PageRequest) -> tuple[Period, EnvironmentFilter]:
    environment = metric_environment(request.actor.application, request.GET.get("environment"))
    return Period.of(request.GET), environment
