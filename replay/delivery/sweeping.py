"""Repairs what a dead worker left behind, and what a clock that was set back would delay."""

from datetime import datetime

from django.db.models import F
from django.db.models.functions import Now

from errors.base.core.sql import run_sql
from replay.delivery.recording import expire
from replay.models import Item, ItemState, Job, JobState, Target
from replay.transactions.unit_of_work import replay_transaction


def expire_leases(*, now: datetime | None = None) -> None:
    overdue = Item.objects.filter(state=ItemState.SENDING, lease_until__lt=now or Now())
    for application_id in set(overdue.values_list("job__application_id", flat=True)):
        with replay_transaction(application_id, now=now) as unit:
            expire(unit, list(overdue.filter(job__application_id=application_id)))


def follow_clock() -> None:
    """Brings back to now the times that lie in the future because the database's clock was set back."""
    for column in ("automatic_ran_at", "checked_at"):
        Target.objects.filter(**{f"{column}__gt": Now()}).update(**{column: Now()})
    live = Job.objects.filter(state__in=[JobState.RUNNING, JobState.PAUSED])
    # One that has not moved since its start time is waiting for it.
    begun = live.filter(moved_at__gte=F("started_at"), moved_at__gt=Now())
    for application_id in set(begun.values_list("application_id", flat=True)):
        with replay_transaction(application_id) as unit:
            for job in unit.track(begun.filter(application_id=application_id)):
                job.started_at, job.moved_at = min(job.started_at or unit.now, unit.now), unit.now
    for application_id in {owner for owner, _, _ in run_sql(__package__, "postponed_items")}:
        with replay_transaction(application_id) as unit:
            postponed = run_sql(__package__, "postponed_items")
            waits = {item_id: wait for owner, item_id, wait in postponed if owner == application_id}
            for item_id, item in unit.load(Item, waits).items():
                if item.state == ItemState.SENDING:
                    item.lease_until = unit.now + waits[item_id]
                else:
                    item.due_at = unit.now + waits[item_id]
