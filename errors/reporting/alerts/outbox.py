"""Claims a message, commits, sends it, then records the result. After a crash it is sent again."""

import time
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor, system_actor
from errors.base.access.audit import audit
from errors.base.core.batches import delete_some
from errors.base.core.outbound import DEADLINE_SECONDS, MAX_RETRY_AFTER_SECONDS
from errors.base.core.problems import Conflict
from errors.base.web.scope import public_link
from errors.reporting.alerts import media
from errors.reporting.alerts.channels import change_channel
from errors.reporting.alerts.digests import PAUSES, compose_waiting
from errors.reporting.alerts.failures import NotSentError
from errors.reporting.alerts.kinds import Priority
from errors.reporting.alerts.models import Channel, Delivery, DeliveryState

# A mail server gets its timeout at each of several steps.
LEASE = timedelta(seconds=12 * DEADLINE_SECONDS)
FIRST_RETRY, MAX_RETRY = timedelta(seconds=5), timedelta(minutes=5)
MAX_WAIT = timedelta(seconds=MAX_RETRY_AFTER_SECONDS) + LEASE
# About a day.
MAX_ATTEMPTS = 300
RUN_SECONDS = 3


def send_waiting() -> bool:
    """Composes and sends the messages that are due. Returns whether more may be."""
    compose_waiting()
    deadline = time.monotonic() + RUN_SECONDS
    while delivery := _claim(priority__in=[*PAUSES, Priority.TEST]):
        _attempt(delivery)
        if time.monotonic() > deadline:
            return True
    return False


def send_events() -> bool:
    """Gives each channel a turn, which ends at its first failure. Returns whether more may be due."""
    pending = Delivery.objects.filter(state=DeliveryState.PENDING, priority=Priority.EVENT)
    more = False
    for channel_id in Channel.objects.filter(Exists(pending.filter(channel=OuterRef("pk")))).values_list(
        "pk", flat=True
    ):
        deadline = time.monotonic() + RUN_SECONDS
        while (delivery := _claim(priority=Priority.EVENT, channel_id=channel_id)) and _attempt(delivery):
            if time.monotonic() > deadline:
                more = True
                break
    return more


def send_test(actor: Actor, channel_id: int) -> Delivery:
    """Sends at once and only once, so that the person sees the answer."""
    actor.require(Channel.access.change)
    with transaction.atomic():
        channel = actor.get(Channel.objects.all(), pk=channel_id)
        with translation.override(channel.language):
            subject = _("A test from Errata. Alerts will reach this channel.")
        now = timezone.now()
        delivery = Delivery.objects.create(
            application=actor.application,
            channel=channel,
            priority=Priority.TEST,
            subject=subject,
            text=f"{subject}\n{public_link(actor.application, 'admin:alerts_alert_changelist')}",
            items={"total": 0, "alerts": []},
            created_at=now,
            due_at=now + LEASE,
            attempts=1,
        )
        audit(actor, "alert_channel.test", channel)
    _attempt(delivery)
    delivery.refresh_from_db()
    return delivery


@transaction.atomic
def send_again(actor: Actor, delivery_id: int) -> Delivery:
    actor.require(Delivery.access.change)
    delivery = actor.get(Delivery.objects.select_for_update(), pk=delivery_id)
    if not delivery.channel.enabled:
        raise Conflict(_("Switch the channel on first."))
    if delivery.state != DeliveryState.SENT:
        delivery.state, delivery.due_at = DeliveryState.PENDING, timezone.now()
        delivery.save(update_fields=["state", "due_at"])
        audit(actor, "alert_delivery.retry", delivery.channel, after={"delivery": delivery.pk})
    return delivery


def expire_deliveries(before: datetime) -> bool:
    return delete_some(Delivery.objects.filter(created_at__lt=before).exclude(state=DeliveryState.PENDING))


@transaction.atomic
def _claim(**among: object) -> Delivery | None:
    now = timezone.now()
    # Times this far ahead mean that the clock was set back. Such a message is sent now.
    from_the_future = Q(created_at__gt=now + LEASE, attempts=0) | Q(due_at__gt=now + MAX_WAIT)
    due = Delivery.objects.filter(Q(due_at__lte=now) | from_the_future, state=DeliveryState.PENDING, **among)
    locked = due.select_for_update(of=["self"], skip_locked=True).select_related("channel", "application")
    # First tries go before retries, so a dead channel holds the others up for one deadline at most.
    delivery = locked.order_by("attempts", "id").first()
    if delivery:
        delivery.attempts += 1
        delivery.due_at = now + LEASE
        delivery.save(update_fields=["attempts", "due_at"])
    return delivery


def _attempt(delivery: Delivery) -> bool:
    """Returns whether it was delivered."""
    row = Delivery.objects.filter(pk=delivery.pk)
    try:
        media.send(delivery)
    except NotSentError as error:
        # An event must outlast a receiver's wrong secret or missing route.
        refused = error.gone if delivery.priority == Priority.EVENT else error.final
        final = refused or delivery.priority == Priority.TEST or delivery.attempts >= MAX_ATTEMPTS
        backoff = min(FIRST_RETRY * 2 ** min(delivery.attempts - 1, 10), MAX_RETRY)
        # Zero rows: the lease moved on, so a newer claim decides.
        row.filter(attempts=delivery.attempts, state=DeliveryState.PENDING).update(
            state=DeliveryState.FAILED if final else DeliveryState.PENDING,
            due_at=timezone.now() + max(backoff, timedelta(seconds=error.wait_seconds)),
            failure=str(error),
        )
        if error.gone:
            change_channel(system_actor(delivery.application), delivery.channel_id, {"enabled": False})
        return False
    row.update(state=DeliveryState.SENT, sent_at=timezone.now(), failure="")
    return True
