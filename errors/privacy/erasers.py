"""Who counts and erases each place that is not erased in batches by a step of its own."""

from collections.abc import Callable
from dataclasses import dataclass

from django.core.exceptions import ImproperlyConfigured

from errors.base.access.models import Application
from errors.base.core.extensions import ExtensionPoint
from errors.base.core.mentions import Mentions
from errors.base.core.personal_data import Place
from errors.console.groups.erasure import count_affected, count_notes, erase_affected, erase_notes
from errors.console.logs.saved_views import count_views, erase_views
from errors.ingest.sources.erasure import count_uploads, erase_uploads
from errors.logs.models import ErrorLog
from errors.mobile.erasure import count_mobile_logs, erase_mobile_logs
from errors.reporting.metrics.user_routes import count_attempt_routes, erase_attempt_routes
from errors.reporting.prometheus.erasure import count_labels, erase_labels

BATCHED = {Place.LOGS, Place.GROUPS, Place.QUARANTINE, Place.AUDIT}


@dataclass(frozen=True)
class Eraser:
    place: Place
    # How many rows the erasure would change. It changes nothing itself.
    count: Callable[[Application, Mentions], int]
    # Runs after the logs have been blanked, in a transaction of its own. It may be repeated.
    erase: Callable[[Application, Mentions], None]
    # Runs with each batch of the user's logs, for what can be found only through them.
    with_logs: Callable[[Application, Mentions, list[ErrorLog]], None] | None = None
    # How many of the user's unrecovered requests are kept here after their logs have expired.
    count_held: Callable[[Application, Mentions], int] | None = None
    # The ids of the audit rows that quote this place's data, which its eraser cleans too.
    audit_rows: Callable[[Application, Mentions], list[int]] | None = None


_ERASERS = [
    Eraser(Place.MOBILE_LOGS, count_mobile_logs, erase_mobile_logs),
    Eraser(Place.AFFECTED_USERS, count_affected, erase_affected),
    Eraser(Place.NOTES, count_notes, erase_notes),
    Eraser(Place.ATTEMPT_ROUTES, count_attempt_routes, erase_attempt_routes),
    # After the routes, or a scrape would bring the labels back.
    Eraser(Place.METRIC_LABELS, count_labels, erase_labels),
    Eraser(Place.SAVED_VIEWS, count_views, erase_views),
    Eraser(Place.UPLOADS, count_uploads, erase_uploads),
]


# Erasers of the packages above this one, which `portal.wiring` supplies.
HIGHER_ERASERS: ExtensionPoint[Eraser] = ExtensionPoint("erasers")


def erasers() -> list[Eraser]:
    """Raises unless each place has exactly one, so that no erasure skips a place and reports success."""
    found = [*_ERASERS, *HIGHER_ERASERS]
    places = [*BATCHED, *(eraser.place for eraser in found)]
    if wrong := [place.value for place in Place if places.count(place) != 1]:
        raise ImproperlyConfigured(f"Each of these needs exactly one eraser: {', '.join(wrong)}.")
    return found
