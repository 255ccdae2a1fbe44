"""Signed events. Each enters the outbox in the transaction that makes it true, so none is lost."""

import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from django.utils import timezone

from errors.base.core.extensions import ExtensionPoint
from errors.base.core.prepared import run_prepared_sql
from errors.reporting.alerts.kinds import EventType, Priority
from errors.reporting.alerts.models import Delivery
from errors.reporting.alerts.routing import Hearing

BATCH = 1000


class Event(NamedTuple):
    # Such as "operation 12".
    subject: str
    # JSON. Nothing of a user's: see PRIVATE_MEMBERS.
    data: dict[str, Any]
    # A channel gets it if it takes any of these, or if there are none.
    environments: Iterable[str] = ()


# Given an event's type and data, each adds the members that name a user. They are read as it is sent, so
# the outbox holds nothing that an erasure must find.
PRIVATE_MEMBERS: ExtensionPoint[Callable[[str, dict[str, Any]], dict[str, Any]]] = ExtensionPoint(
    "private members of events"
)


def queue_events(application_id: int, event_type: EventType, events: Iterable[Event]) -> None:
    """Call it inside a transaction. `events` is read only if a channel wants them."""
    wanted = {"application_id": application_id, "type": event_type.value}
    if not (channels := run_prepared_sql(__package__, "subscribers", wanted)):
        return
    now, hearing = timezone.now(), Hearing(application_id)
    deliveries = (
        Delivery(
            application_id=application_id,
            channel_id=channel_id,
            priority=Priority.EVENT,
            subject=f"{event_type.value}: {event.subject}",
            text=json.dumps(event.data, ensure_ascii=False, indent=2),
            items={"type": event_type.value, "data": event.data},
            created_at=now,
            due_at=now,
        )
        for event in events
        for channel_id, listed in channels
        if any(hearing.hears(listed, name) for name in event.environments or [""])
    )
    Delivery.objects.bulk_create(deliveries, batch_size=BATCH)


def type_and_data(delivery: Delivery) -> tuple[str, dict[str, Any]]:
    """What a signed webhook is sent for any message."""
    if delivery.priority != Priority.EVENT:
        return "errata.alerts", {"text": delivery.text, **delivery.items}
    event_type, data = delivery.items["type"], delivery.items["data"]
    for members_of in PRIVATE_MEMBERS:
        data = data | members_of(event_type, data)
    return event_type, data
