from collections.abc import Callable

from django.http.response import HttpResponseBase
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _

from errors.base.access.roles import Permission
from errors.base.web.menu import MenuItem, Section
from errors.ingest import api as endpoints
from errors.ingest import pages as views
from errors.ingest.kinds import SERVER_LOG
from errors.ingest.schema import EXAMPLE_LOG, ReportedLogSerializer
from errors.ingest.views import ingest_path


def error_logs(*, listing: Callable[..., HttpResponseBase]) -> URLPattern:
    """POST stores logs. `listing` answers the other methods."""
    return ingest_path(
        "error-logs",
        SERVER_LOG,
        summary="Store logs",
        record=ReportedLogSerializer,
        example=EXAMPLE_LOG,
        other_methods=listing,
    )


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
