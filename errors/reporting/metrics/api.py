"""The same metrics through the API."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.roles import Permission
from errors.base.web.api import ApiView, PageQuery, page_of
from errors.reporting.metrics import editing, reports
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


class Metrics(ApiView):
    needs = Permission.VIEW
    changes_need = Permission.MANAGE

    @extend_schema(summary="List metrics", parameters=[PageQuery], responses=page_of(MetricSerializer))
    def get(self, request: Request) -> Response:
        return self.newest_first(
            self.actor.application.metrics.all(), MetricSerializer, self.query(PageQuery)
        )

    @extend_schema(summary="Add a metric", request=MetricSerializer, responses={201: MetricSerializer})
    def post(self, request: Request) -> Response:
        metric = editing.create_metric(self.actor, self.body(MetricSerializer))
        return Response(MetricSerializer(metric).data, status=201)


class OneMetric(ApiView):
    needs = Permission.VIEW
    changes_need = Permission.MANAGE

    @extend_schema(summary="A metric's definition", responses=MetricSerializer)
    def get(self, request: Request, slug: str) -> Response:
        return Response(MetricSerializer(self.actor.get(Metric.objects.all(), slug=slug)).data)

    @extend_schema(summary="Change a metric", request=MetricChangeSerializer, responses=MetricSerializer)
    def patch(self, request: Request, slug: str) -> Response:
        changes = self.body(MetricChangeSerializer, partial=True)
        return Response(MetricSerializer(editing.change_metric(self.actor, slug, changes)).data)

    @extend_schema(summary="Delete a metric", responses={204: None})
    def delete(self, request: Request, slug: str) -> Response:
        editing.delete_metric(self.actor, slug)
        return Response(status=204)


class MetricReport(ApiView):
    needs = Permission.VIEW

    @extend_schema(
        summary="A metric's value over a period", parameters=[PeriodQuery], responses=MetricReportSerializer
    )
    def get(self, request: Request, slug: str) -> Response:
        report = reports.report_on(self.actor, slug, Period.parse(self.query(PeriodQuery)))
        return Response(MetricReportSerializer(_document(report)).data)


class MetricExport(ApiView):
    needs = Permission.VIEW

    @extend_schema(
        summary="The same report as CSV",
        parameters=[PeriodQuery],
        responses={(200, "text/csv"): OpenApiTypes.STR},
    )
    def get(self, request: Request, slug: str) -> HttpResponse:
        return reports.export(self.actor, slug, Period.parse(self.query(PeriodQuery)))


def _document(report: reports.Report) -> dict[str, Any]:
    reading = report.reading
    bars = zip(bar_starts(reading.bars), reading.chart, strict=True)
    return vars(reading) | {
        "since": report.period.since,
        "until": report.period.until,
        "currency": report.metric.currency,
        "previous_value": report.previous_value,
        "formula": " ".join(formula(report.selection)),
        "step_seconds": reading.bars.step.total_seconds(),
        "chart": [{"start": start, "value": value} for start, value in bars],
        "breakdown": {dimension: dict(reading.breakdown(dimension)) for dimension in DIMENSIONS},
    }
