from collections.abc import Callable

from django.http.response import HttpResponseBase
from django.urls import URLPattern

from errors.base.web.api import Router
from errors.ingest.api import QuarantineViewSet
from errors.ingest.kinds import SERVER_LOG
from errors.ingest.schema import EXAMPLE_LOG, ReportedLogSerializer
from errors.ingest.views import ingest_path

router = Router()
router.register("quarantine", QuarantineViewSet)
api = router.urls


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
