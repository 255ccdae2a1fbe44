from django.urls import path
from django.utils.translation import gettext_lazy as _

from errors.base.access.roles import Permission
from errors.base.web.fast import FastRoute
from errors.base.web.menu import MenuItem, Section
from errors.ingest import api as endpoints
from errors.ingest import pages as views
from errors.ingest.http import endpoint
from errors.ingest.kinds import SERVER_LOG
from errors.ingest.schema import EXAMPLE_LOG, ReportedLogSerializer, documented_intake

fast = [FastRoute(("POST",), "/api/v1/error-logs", endpoint(SERVER_LOG, Permission.INGEST))]

documented = [
    documented_intake(
        "error-logs",
        Permission.INGEST,
        summary="Store logs",
        record=ReportedLogSerializer,
        example=EXAMPLE_LOG,
    )
]

api = [
    path("quarantine", endpoints.Quarantine.as_view()),
    path("quarantine/resubmit", endpoints.Resubmit.as_view()),
    path("quarantine/discard", endpoints.Discard.as_view()),
    path("quarantine/<int:record_id>/reveal", endpoints.Reveal.as_view()),
    path("quarantine/<int:record_id>/correct", endpoints.Correct.as_view()),
]

pages = [
    path("quarantine/", views.record_list, name="quarantine"),
    path("quarantine/resubmit/", views.resubmit, name="quarantine-resubmit"),
    path("quarantine/discard/", views.discard, name="quarantine-discard"),
    path("quarantine/<int:record_id>/", views.reveal, name="quarantine-reveal"),
    path("quarantine/<int:record_id>/correct/", views.correct, name="quarantine-correct"),
]

menu = [MenuItem(Section.FAILURES, 90, _("Quarantine"), "rule", "quarantine", Permission.READ_LOGS)]
