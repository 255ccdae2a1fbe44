"""Gathers each channel's waiting notices into messages, rate-limited so that a burst gives only a few."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, Max
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from errors.base.access.models import Application
from errors.base.core.text import clean
from errors.base.core.times import format_time
from errors.base.web.scope import public_link
from errors.reporting.alerts.impact import impact_of
from errors.reporting.alerts.kinds import AlertKind, Priority
from errors.reporting.alerts.models import Alert, Channel, Delivery, DeliveryState, Notice
from errors.reporting.alerts.routing import SAME_BURST
from errors.reporting.alerts.wording import context_lines, headline, sentence

MAX_LISTED = 10
# In UTF-16 units. Telegram takes 4,096 and Slack advises 4,000; the rest is for the totals.
LIST_LENGTH = 2600
# The pause after a message. Each message of the last hour doubles it, from the first value to the second.
PAUSES = {
    Priority.URGENT: (timedelta(seconds=10), timedelta(minutes=2)),
    Priority.RECURRING: (timedelta(seconds=10), timedelta(minutes=2)),
    Priority.LOST_WORK: (timedelta(minutes=1), timedelta(minutes=4)),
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
    for priority in PAUSES:
        waiting = Notice.objects.filter(alert__priority=priority, channel=channel, waiting=True)
        if not (waiting.exists() and _may_send(channel, priority, now)):
            continue
        notices = list(waiting.select_related("alert").order_by("id"))
        if notices and not _burst_goes_on(channel, notices, now):
            with translation.override(channel.language):
                delivery = _message(channel, priority, notices, now)
            delivery.save()
            composed = Notice.objects.filter(pk__in=[notice.pk for notice in notices])
            composed.update(waiting=False, delivery=delivery)


def _burst_goes_on(channel: Channel, notices: Sequence[Notice], now: datetime) -> bool:
    """The ends of spikes wait a while for those that began with them, so that a burst has one "over"."""
    oldest = notices[0].alert
    if not all(notice.recovered and notice.alert.kind == AlertKind.SPIKE for notice in notices):
        return False
    alongside = Alert.objects.filter(
        application_id=channel.application_id,
        kind=AlertKind.SPIKE,
        closed_at=None,
        opened_at__range=(oldest.opened_at - SAME_BURST, oldest.opened_at + SAME_BURST),
        notices__channel=channel,
    )
    return abs(now - (oldest.closed_at or now)) < SAME_BURST and alongside.exists()


def _may_send(channel: Channel, priority: Priority, now: datetime) -> bool:
    """While a message is being retried, later notices wait, so that an outage ends in one digest."""
    messages = channel.deliveries.filter(priority=priority)
    # One full mailbox must not hold back the other recipients' alerts.
    if messages.filter(state=DeliveryState.PENDING, smtp_codes={}).exists():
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
    items = [_item(channel.application, notice) for notice in latest[:MAX_LISTED]]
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


def _item(application: Application, notice: Notice) -> dict[str, Any]:
    alert, impact, link = notice.alert, None, notice.alert.link
    if alert.group_id and alert.began_at:
        impact = impact_of((alert.group_id, alert.environment), alert.began_at)
        if notice.recovered:
            link = public_link(application, "incident-of-alert", alert.pk)
    return {
        "id": alert.pk,
        "kind": alert.kind,
        "state": "recovered" if notice.recovered else "firing",
        "team": alert.team,
        "opened_at": format_time(alert.opened_at),
        "environment": alert.environment or None,
        "group_id": alert.group_id,
        "users": impact and impact.users,
        "operations": impact and impact.operations,
        "text": "\n".join([sentence(alert, recovered=notice.recovered), *context_lines(alert, impact)]),
        "link": link,
    }
