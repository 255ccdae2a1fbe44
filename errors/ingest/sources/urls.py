from django.urls import path
from django.utils.translation import gettext_lazy as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import inline_serializer
from rest_framework import serializers

from errors.base.access.roles import Permission
from errors.base.web.documented import documented_post
from errors.base.web.fast import FastRoute
from errors.base.web.menu import MenuItem, Section
from errors.ingest.sources import api as endpoints
from errors.ingest.sources import pages as views
from errors.ingest.sources.sentry.http import envelope_endpoint
from errors.mobile.http import preflight

_ENVELOPE = "/api/[0-9]+/envelope"

fast = [FastRoute(("POST",), _ENVELOPE, envelope_endpoint), FastRoute(("OPTIONS",), _ENVELOPE, preflight)]

documented = [
    documented_post(
        "api/<int:project_number>/envelope",
        Permission.INGEST,
        summary="Store a Sentry SDK's events",
        description=(
            "The key may also be `sentry_key` in X-Sentry-Auth or the query, or be in the envelope's `dsn`. "
            "A `mobile` key's events become mobile logs. Items other than events are skipped."
        ),
        tags=["error-logs"],
        request={"application/x-sentry-envelope": OpenApiTypes.BINARY},
        responses=inline_serializer("EnvelopeReceipt", {"id": serializers.CharField(required=False)}),
    )
]

api = [
    path("sources", endpoints.Roads.as_view()),
    path("imports", endpoints.Imports.as_view()),
    path("imports/<int:upload_id>", endpoints.Import.as_view()),
    path("imports/<int:upload_id>/stop", endpoints.ImportStop.as_view()),
    path("sql-inbox", endpoints.SqlInbox.as_view()),
]

pages = [
    path("sources/", views.source_list, name="sources"),
    path("sources/imports/", views.import_list, name="imports"),
    path("sources/imports/<int:upload_id>/stop/", views.import_stop, name="import-stop"),
    path("sources/sql-inbox/", views.inbox_page, name="sql-inbox"),
    path("sources/sql-inbox/close/", views.inbox_close, name="sql-inbox-close"),
]

menu = [MenuItem(Section.SETTINGS, 25, _("Sources"), "input", "sources", Permission.MANAGE)]
