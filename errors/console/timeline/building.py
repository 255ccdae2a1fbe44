"""Gathers one request's or user's events. A higher package adds its own through `MORE_EVENTS`."""

from dataclasses import dataclass

from django.db.models.functions import Left
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.core.correlation import spellings
from errors.base.core.problems import Invalid
from errors.base.core.text import clean
from errors.console.logs.reading import LOGS
from errors.console.timeline.events import MORE_EVENTS, Event
from errors.console.timeline.log_events import MESSAGE_LENGTH, SERVER_MEMBERS, client_events, server_event
from errors.ingest.rows import ID_LENGTH
from errors.logs.models import ErrorLog
from errors.mobile.models import MobileLog
from errors.mobile.writing import check_server_logs

MAX_EVENTS = 300
# Of events at one instant, the service fails before the phone hears of it.
_TIES = {"replay": 0, "server": 1, "client": 2}


@dataclass(frozen=True)
class Timeline:
    events: list[Event]
    # Earlier events were left out.
    truncated: bool


def timeline_of(actor: Actor, *, correlation_id: str = "", user_id: str = "") -> Timeline:
    """The newest MAX_EVENTS, oldest first. A phone names no user, so its logs join by correlation id."""
    actor.require(LOGS.view)
    if bool(correlation_id) == bool(user_id):
        raise Invalid(_("Give either a correlation id or a user id."))
    # As ingest stored them.
    correlation_id, user_id = clean(correlation_id, ID_LENGTH), clean(user_id, ID_LENGTH)
    lookup = {"user_id": user_id} if user_id else {"correlation_id__in": spellings(correlation_id)}
    server_logs = list(
        ErrorLog.objects.filter(application=actor.application, **lookup)
        .only("timestamp", "correlation_id", *SERVER_MEMBERS)
        .annotate(excerpt=Left("message", MESSAGE_LENGTH))
        .order_by("-timestamp", "-id")[: MAX_EVENTS + 1]
    )
    ids = spellings(correlation_id, *(log.correlation_id for log in server_logs)) - {""}
    phones = MobileLog.objects.filter(application=actor.application, correlation_id__in=ids)
    mobile_logs = list(phones.order_by("-timestamp", "-id")[: MAX_EVENTS + 1])
    check_server_logs(mobile_logs)

    events = [server_event(log, log.excerpt) for log in server_logs]
    events += client_events(mobile_logs, server_logs)
    for more in MORE_EVENTS:
        events += more(server_logs, MAX_EVENTS + 1)
    events.sort(key=lambda event: (event.timestamp, _TIES[event.kind], event.id))
    return Timeline(events[-MAX_EVENTS:], len(events) > MAX_EVENTS)
