"""The kinds of metric, and the metrics that every application starts with."""

from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop


class MetricKind(models.TextChoices):
    SUCCESS = "success_rate", _("Share of attempts that succeeded")
    RATE = "failure_rate", _("Share of attempts that failed")
    COUNT = "count", _("Number of failures")
    COST = "cost", _("Cost of lost operations")
    DELAY = "recovery_delay", _("Time from failure to recovery")
    RESOLUTION = "resolution_delay", _("Time to resolve a group")


def _metric(slug: str, kind: MetricKind, name: str, description: str, **choice: Any) -> dict[str, Any]:
    return {"slug": slug, "kind": kind, "name": name, "description": description, **choice}


STANDARD_METRICS = [
    _metric(
        "report-success-rate",
        MetricKind.SUCCESS,
        gettext_noop("Report Success Rate"),
        gettext_noop("How often what a user sends goes through."),
        all_failures=True,
    ),
    _metric(
        "vtt-dropout-rate",
        MetricKind.RATE,
        gettext_noop("VTT Dropout Rate"),
        gettext_noop("Voice reports that failed transcription."),
        routes=["/voice-note"],
    ),
    _metric(
        "user-friction-index",
        MetricKind.COUNT,
        gettext_noop("User Friction Index"),
        gettext_noop("Errors that interrupt a user, by screen and route."),
        http_statuses=[401, 404],
    ),
    _metric(
        "ai-downtime-cost",
        MetricKind.COST,
        gettext_noop("AI Downtime Cost"),
        gettext_noop("Work lost while the models were unavailable."),
        http_statuses=[503],
        status_domain=8,
    ),
    _metric(
        "core-downtime-cost",
        MetricKind.COST,
        gettext_noop("Core Downtime Cost"),
        gettext_noop("Work lost to failures of the core database."),
    ),
    _metric(
        "session-drop-rate",
        MetricKind.RATE,
        gettext_noop("Session Drop Rate"),
        gettext_noop("Requests that failed on signing in, a session or rights."),
    ),
    _metric(
        "partner-api-integration-drift",
        MetricKind.RATE,
        gettext_noop("Partner API Integration Drift"),
        gettext_noop("Partners' calls that were refused."),
    ),
    _metric(
        "photo-upload-failure-rate",
        MetricKind.RATE,
        gettext_noop("Photo Upload Failure Rate"),
        gettext_noop("Photos that were refused or could not be read."),
        routes=["/product-photo"],
    ),
    _metric(
        "double-consume-rate",
        MetricKind.RATE,
        gettext_noop("Double Consume Rate"),
        gettext_noop("Requests that collided over the same item."),
    ),
    _metric(
        "media-processing-loss",
        MetricKind.RATE,
        gettext_noop("Media Processing Loss"),
        gettext_noop("Uploads that never reached storage."),
    ),
    _metric(
        "ingestion-pipeline-delay",
        MetricKind.DELAY,
        gettext_noop("Ingestion Pipeline Delay"),
        gettext_noop("How long failed work waits to be recovered."),
    ),
    _metric(
        "mttr",
        MetricKind.RESOLUTION,
        gettext_noop("MTTR"),
        gettext_noop("How long a problem lasts until it is resolved."),
        all_failures=True,
    ),
]

# These count something even when no code is linked to them.
FOR_ANY_PRODUCT = ("report-success-rate", "user-friction-index", "mttr")
STANDARD_TEXTS = {metric[text] for metric in STANDARD_METRICS for text in ("name", "description")}
