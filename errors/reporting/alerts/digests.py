"""Gathers each channel's waiting notices into messages, rate-limited so that a burst gives only a few."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, Max, Q
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from errors.base.core.text import clean
from errors.base.core.times import format_time
from errors.base.web.scope import public_link
from errors.reporting.alerts.kinds import HIGH_VOLUME, AlertKind
from errors.reporting.alerts.models import Channel, Delivery, DeliveryState, Notice, Priority
from errors.reporting.alerts.wording import headline, sentence

MAX_LISTED = 10
# In UTF-16 units. Telegram takes 4,096 and Slack advises 4,000; the rest is for the totals.
LIST_LENGTH = 2600
# The pause after a message. Each message of the last hour doubles it, from the first value to the second.
PAUSES = {
    Priority.URGENT: (timedelta(seconds=10), timedelta(minutes=2)),
    Priority.BULK: (timedelta(minutes=1), timedelta(minutes=15)),
}


def compose_waiting() -> None:
    for channel_id in Notice.objects.filter(waiting=True).values_list("channel_id", flat=True).distinct():
        _compose_for(channel_id)


@transaction.atomic
def _compose_for(channel_id: int) -> None:
    locked = Channel.objects.select_for_update(of=["self"], no_key=True, skip_locked=True)
    channel = locked.select_related("application").filter(pk=channel_id, enabled=True).first()
    if channel is None:
        return
    now = timezone.now()
    bulk = Q(alert__kind__in=HIGH_VOLUME)
    for priority, belongs in ((Priority.URGENT, ~bulk), (Priority.BULK, bulk)):
        if not _may_send(channel, priority, now):
            continue
        waiting = Notice.objects.filter(belongs, channel=channel, waiting=True)
        if notices := list(waiting.select_related("alert").order_by("id")):
            with translation.override(channel.language):
                _message(channel, priority, notices, now).save()
            Notice.objects.filter(pk__in=[notice.pk for notice in notices]).update(waiting=False)


def _may_send(channel: Channel, priority: Priority, now: datetime) -> bool:
    """While a message is being retried, later notices wait, so that an outage ends in one digest."""
    messages = channel.deliveries.filter(priority=priority)
    if messages.filter(state=DeliveryState.PENDING).exists():
        return False
    recent = messages.filter(created_at__range=(now - timedelta(hours=1), now)).aggregate(
        count=Count("id"), last=Max("created_at")
    )
    first, longest = PAUSES[priority]
    return not recent["count"] or now - recent["last"] >= min(
        first * 2 ** min(recent["count"] - 1, 10), longest
    )


def _message(channel: Channel, priority: Priority, notices: Sequence[Notice], now: datetime) -> Delivery:
    # An alert that came and went between two messages is reported in its latest state.
    latest = sorted(
        {notice.alert_id: notice for notice in notices}.values(),
        key=lambda notice: (notice.recovered, AlertKind.values.index(notice.alert.kind)),
    )
    totals = Counter(headline(notice.alert.kind, recovered=notice.recovered) for notice in latest)
    summary = ", ".join(title if count == 1 else f"{title} ×{count}" for title, count in totals.items())
    items = [_item(notice) for notice in latest[:MAX_LISTED]]
    blocks: list[str] = []
    for item in items:
        block = f"{'✅' if item['state'] == 'recovered' else '🔴'} {item['text']}\n{item['link']}"
        if len("\n\n".join([*blocks, block]).encode("utf-16-le")) // 2 <= LIST_LENGTH:
            blocks.append(block)
    if unlisted := len(latest) - len(blocks):
        more = _("And %(count)s more:") % {"count": unlisted}
        blocks.append(f"{more}\n{public_link(channel.application, 'admin:alerts_alert_changelist')}")
    source = f"Errata · {' '.join(channel.application.name.split())}"
    heading = f"{source}\n{summary}" if len(latest) > 1 else source
    return Delivery(
        application=channel.application,
        channel=channel,
        priority=priority,
        subject=clean(f"{source}: {summary}", 200),
        text="\n\n".join([heading, *blocks]),
        items={"total": len(latest), "alerts": items},
        created_at=now,
        due_at=now,
    )


def _item(notice: Notice) -> dict[str, Any]:
    alert = notice.alert
    return {
        "id": alert.pk,
        "kind": alert.kind,
        "state": "recovered" if notice.recovered else "firing",
        "team": alert.team,
        "opened_at": format_time(alert.opened_at),
        "text": sentence(alert, recovered=notice.recovered),
        "link": alert.link,
    }
