"""Metrics and their reports through the API."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.decorators import action
from rest_framework.mixins import DestroyModelMixin, ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.web.api import ApplicationViewSet
from errors.logs.environments import EnvironmentFilter
from errors.reporting.metrics import editing, reports
from errors.reporting.metrics.attempts import metric_environment
from errors.reporting.metrics.models import Metric
from errors.reporting.metrics.periods import Period
from errors.reporting.metrics.readings import DIMENSIONS, bar_starts
from errors.reporting.metrics.schema import (
    MetricChangeSerializer,
    MetricReportSerializer,
    MetricSerializer,
    PeriodQuery,
)
from errors.reporting.metrics.wording import formula


@extend_schema_view(
    list=extend_schema(summary="List metrics"),
    retrieve=extend_schema(summary="A metric's definition"),
    destroy=extend_schema(summary="Delete a metric"),
)
class MetricViewSet(ListModelMixin, RetrieveModelMixin, DestroyModelMixin, ApplicationViewSet):
    queryset = Metric.objects.all()
    serializer_class = MetricSerializer
    lookup_field = lookup_value_converter = "slug"

    @extend_schema(summary="Add a metric")
    def create(self, request: Request) -> Response:
        metric = editing.create_metric(self.actor, self.body(MetricSerializer))
        return Response(self.get_serializer(metric).data, status=201)

    @extend_schema(summary="Change a metric", request=MetricChangeSerializer)
    def partial_update(self, request: Request, slug: str) -> Response:
        changes = self.body(MetricChangeSerializer, partial=True)
        return Response(self.get_serializer(editing.change_metric(self.actor, slug, changes)).data)

    def perform_destroy(self, instance: Metric) -> None:
        editing.delete_metric(self.actor, instance.slug)

    @extend_schema(
        summary="A metric's value over a period", parameters=[PeriodQuery], responses=MetricReportSerializer
    )
    @action(detail=True)
    def report(self, request: Request, slug: str) -> Response:
        report = reports.report_on(self.actor, slug, *self._asked())
        return Response(MetricReportSerializer(_document(report)).data)

    @extend_schema(
        summary="The same report as CSV",
        parameters=[PeriodQuery],
        responses={(200, "text/csv"): OpenApiTypes.STR},
    )
    @action(detail=True)
    def export(self, request: Request, slug: str) -> HttpResponse:
        return reports.export(self.actor, slug, *self._asked())

    def _asked(self) -> tuple[Period, EnvironmentFilter]:
        query = self.query(PeriodQuery)
        return Period.of(query), metric_environment(self.actor.application, query["environment"])


def _document(report: reports.Report) -> dict[str, Any]:
    reading = report.reading
    bars = zip(bar_starts(reading.bars), reading.chart, strict=True)
    return vars(reading) | {
        "since": report.period.since,
        "until": report.period.until,
        "environment": report.environment.chosen,
        "currency": report.metric.currency,
        "previous_value": report.previous_value,
        "formula": " ".join(formula(report.selection)),
        "step_seconds": reading.bars.step.total_seconds(),
        "chart": [{"start": start, "value": value} for start, value in bars],
        "breakdown": {dimension: dict(reading.breakdown(dimension)) for dimension in DIMENSIONS},
    }
