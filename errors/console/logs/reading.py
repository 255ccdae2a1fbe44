"""Loads logs for lists and for their own page, and reveals what was masked."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Left
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.roles import Access, Permission
from errors.base.core.problems import Conflict
from errors.base.core.text import clean
from errors.logs.counts import LateArrivals, count_late
from errors.logs.models import ErrorLog
from errors.logs.originals import Original, unseal_original
from errors.search.filters import LogFilter
from errors.search.positions import Position, at
from errors.search.selection import Selection

LOGS = Access(view=Permission.READ_LOGS, change=Permission.READ_LOGS)
ORIGINALS = Access(view=Permission.REVEAL, change=Permission.REVEAL)
UNBOUNDED_TEXTS = ("message", "stack_trace")


def select(actor: Actor, log_filter: LogFilter) -> Selection:
    actor.require(LOGS.view)
    return Selection(actor.application, log_filter)


def rows_at(positions: Sequence[Position], *, text_length: int) -> list[ErrorLog]:
    """Without payloads. A longer message or stack trace is cut, and ends with an ellipsis."""
    rows = ErrorLog.objects.filter(at(positions)).select_related("recovery", "series")
    rows = rows.defer(*UNBOUNDED_TEXTS, "payload", "original", "extra", "headers")
    logs = list(rows.annotate(**{f"cut_{name}": Left(name, text_length + 1) for name in UNBOUNDED_TEXTS}))
    for log in logs:
        for name in UNBOUNDED_TEXTS:
            setattr(log, name, clean(getattr(log, f"cut_{name}"), text_length))
    return sorted(logs, key=lambda log: (log.timestamp, log.id), reverse=True)


def one_log(actor: Actor, log_id: int) -> ErrorLog:
    actor.require(LOGS.view)
    return actor.get(ErrorLog.objects.select_related("recovery", "series"), id=log_id)


@transaction.atomic
def reveal(actor: Actor, log: ErrorLog, *, reason: str = "") -> Original:
    actor.require(ORIGINALS.view)
    if log.original is None:
        unkept = _("No original was kept, because this request cannot be replayed.")
        raise Conflict(unkept if log.no_replay else _("Nothing in this request is masked."))
    audit(actor, "log.reveal", f"log {log.id}", reason=reason)
    return unseal_original(log.original)


def late_arrivals(selection: Selection) -> LateArrivals | None:
    if selection.texts or selection.filter.received_since:
        return None

    def find(parameters: dict[str, str]) -> QuerySet[ErrorLog]:
        late = Selection(selection.application, LogFilter.parse(parameters))
        return ErrorLog.objects.none() if late.ignores_window else late.rows()

    return count_late(selection.filter.parameters, selection.since, find)
