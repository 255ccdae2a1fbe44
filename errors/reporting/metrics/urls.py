from django.urls import path
from django.utils.translation import gettext_lazy as _

from errors.base.access.roles import Permission
from errors.base.web.fast import FastRoute
from errors.base.web.menu import MenuItem, Section
from errors.ingest.http import endpoint
from errors.ingest.schema import documented_intake
from errors.reporting.metrics import api as endpoints
from errors.reporting.metrics import pages as views
from errors.reporting.metrics.kinds import OPERATION_COUNT
from errors.reporting.metrics.schema import EXAMPLE_COUNT, OperationCountSerializer

fast = [FastRoute(("POST",), "/api/v1/operation-counts", endpoint(OPERATION_COUNT, Permission.INGEST))]

documented = [
    documented_intake(
        "operation-counts",
        Permission.INGEST,
        summary="Add counts of attempts",
        record=OperationCountSerializer,
        example=EXAMPLE_COUNT,
    )
]

api = [
    path("metrics", endpoints.Metrics.as_view()),
    path("metrics/<slug:slug>", endpoints.OneMetric.as_view()),
    path("metrics/<slug:slug>/report", endpoints.MetricReport.as_view()),
    path("metrics/<slug:slug>/export", endpoints.MetricExport.as_view()),
]

pages = [
    path("metrics/", views.metric_list, name="metrics"),
    # Two segments, so that no slug can hide it.
    path("metrics/add/new/", views.metric_add, name="metric-add"),
    path("metrics/<slug:slug>/", views.metric_detail, name="metric"),
    path("metrics/<slug:slug>/export/", views.metric_export, name="metric-export"),
    path("metrics/<slug:slug>/edit/", views.metric_edit, name="metric-edit"),
    path("metrics/<slug:slug>/delete/", views.metric_delete, name="metric-delete"),
]

menu = [MenuItem(Section.INSIGHTS, 10, _("Metrics"), "monitoring", "metrics", Permission.VIEW)]
