"""Loads logs for lists and for their own page, and reveals what was masked."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction
from django.db.models.functions import Left
from django.utils import timezone
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.roles import Permission
from errors.base.core.problems import Conflict
from errors.base.core.text import clean
from errors.logs.models import ErrorLog
from errors.logs.originals import Original, unseal_original
from errors.search.filters import TIMES, LogFilter
from errors.search.positions import Position, at
from errors.search.selection import Selection

UNBOUNDED_TEXTS = ("message", "stack_trace")
MAX_LATE_COUNTED = 1000


def select(actor: Actor, log_filter: LogFilter) -> Selection:
    actor.require(Permission.READ_LOGS)
    return Selection(actor.application, log_filter)


def rows_at(positions: Sequence[Position], *, text_length: int) -> list[ErrorLog]:
    """Without payloads. A longer message or stack trace is cut, and ends with an ellipsis."""
    rows = ErrorLog.objects.filter(at(positions)).select_related("recovery")
    rows = rows.defer(*UNBOUNDED_TEXTS, "payload", "original", "extra", "headers")
    logs = list(rows.annotate(**{f"cut_{name}": Left(name, text_length + 1) for name in UNBOUNDED_TEXTS}))
    for log in logs:
        for name in UNBOUNDED_TEXTS:
            setattr(log, name, clean(getattr(log, f"cut_{name}"), text_length))
    return sorted(logs, key=lambda log: (log.timestamp, log.id), reverse=True)


def one_log(actor: Actor, log_id: int) -> ErrorLog:
    actor.require(Permission.READ_LOGS)
    return actor.get(ErrorLog.objects.select_related("recovery"), id=log_id)


@transaction.atomic
def reveal(actor: Actor, log: ErrorLog, *, reason: str = "") -> Original:
    actor.require(Permission.REVEAL)
    if log.original is None:
        unkept = _("No original was kept, because this request cannot be replayed.")
        raise Conflict(unkept if log.no_replay else _("Nothing in this request is masked."))
    audit(actor, "log.reveal", f"log {log.id}", reason=reason)
    return unseal_original(log.original)


class LateArrivals(NamedTuple):
    # Up to MAX_LATE_COUNTED.
    logs: int
    # The filter that lists them.
    parameters: dict[str, str]


def late_arrivals(selection: Selection) -> LateArrivals | None:
    """Logs that came today but happened before today and before the window, where nobody would see them."""
    if selection.texts or selection.filter.received_since:
        return None
    today = timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)
    parameters = {name: value for name, value in selection.filter.parameters.items() if name not in TIMES}
    parameters |= {
        "received_since": today.isoformat(),
        "until": min(today, selection.since or today).isoformat(),
    }
    late = Selection(selection.application, LogFilter.parse(parameters))
    logs = 0 if late.ignores_window else late.rows()[:MAX_LATE_COUNTED].count()
    return LateArrivals(logs, parameters) if logs else None
