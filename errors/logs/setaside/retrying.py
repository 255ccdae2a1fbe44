"""Putting set-aside logs back into their feeds, by the clock or by hand, and giving up on them."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.logs.models import FeedEntry
from errors.logs.setaside.models import SetAsideLog

BATCH = 1000


def set_aside_logs(actor: Actor) -> QuerySet[SetAsideLog]:
    actor.require(SetAsideLog.access.view)
    return SetAsideLog.objects.filter(application=actor.application)


@transaction.atomic
def retry(actor: Actor, ids: Collection[int] | None) -> int:
    """Makes them due now. None means all."""
    actor.require(SetAsideLog.access.change)
    count = _chosen(actor, ids).exclude(retry_at=None).update(retry_at=timezone.now())
    audit(actor, "set_aside.retry", f"{count} logs")
    return count


@transaction.atomic
def discard(actor: Actor, ids: Collection[int] | None) -> int:
    """The logs stay until retention drops them, and their feeds never see them. None means all."""
    actor.require(SetAsideLog.discard_access.change)
    chosen = _chosen(actor, ids)
    logs = [f"{feed} {log_id}" for feed, log_id in chosen.values_list("feed", "log_id")[:BATCH]]
    count, _ = chosen.delete()
    audit(actor, "set_aside.discard", f"{count} logs", before={"logs": logs})
    return count


@transaction.atomic
def retry_due() -> bool:
    """Says whether more are due. A row stays until its feed has read the log."""
    due = SetAsideLog.objects.filter(retry_at__lte=timezone.now())
    rows = list(due.select_for_update(skip_locked=True).order_by("retry_at")[:BATCH])
    FeedEntry.objects.bulk_create(
        FeedEntry(
            feed=row.feed, received_from=row.received_at, received_to=row.received_at, log_ids=[row.log_id]
        )
        for row in rows
    )
    SetAsideLog.objects.filter(pk__in=[row.pk for row in rows]).update(retry_at=None)
    return len(rows) == BATCH


def _chosen(actor: Actor, ids: Collection[int] | None) -> QuerySet[SetAsideLog]:
    return set_aside_logs(actor) if ids is None else set_aside_logs(actor).filter(id__in=ids)
