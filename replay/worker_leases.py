"""Keeps each kind of long work to one worker process, so that the others stay free, and wakes one for it.

Safety does not depend on these leases: two senders at once would still claim each item only once.
"""

import time
from datetime import timedelta
from uuid import uuid4

from celery import current_app
from django.db.models import Q
from django.db.models.functions import Now

from errors.base.scheduling.wake import wake
from replay.models import WorkerLease

SENDER, PREPARER = "sender", "preparer"
HOLD_SECONDS = {SENDER: 5, PREPARER: 15}


def is_taken(name: str) -> bool:
    return WorkerLease.objects.filter(_held(name), name=name).exists()


def _held(name: str) -> Q:
    """Ignores an expiry too far ahead for any renewal: the clock has been set back since."""
    return Q(until__gt=Now(), until__lte=Now() + timedelta(seconds=2 * HOLD_SECONDS[name]))


class LeaseHolder:
    def __init__(self, name: str) -> None:
        self._name = name
        self._holder = uuid4()
        self._renew_at = 0.0

    def hold(self) -> bool:
        """Takes or renews the lease. Cheap enough to call in a loop."""
        if time.monotonic() < self._renew_at:
            return True
        if not self._renew_at:
            WorkerLease.objects.bulk_create(
                [WorkerLease(self._name, self._holder, Now())], ignore_conflicts=True
            )
        free = WorkerLease.objects.filter(Q(holder=self._holder) | ~_held(self._name), name=self._name)
        held = free.update(holder=self._holder, until=Now() + timedelta(seconds=HOLD_SECONDS[self._name]))
        if held:
            self._renew_at = time.monotonic() + 1
        return bool(held)

    def release(self) -> None:
        WorkerLease.objects.filter(name=self._name, holder=self._holder).update(until=Now())


def wake_sender() -> None:
    """Tasks are found by name here, because `replay.tasks` is a layer above."""
    wake(current_app.tasks["replay.tasks.send"])


def wake_preparer() -> None:
    wake(current_app.tasks["replay.tasks.prepare"])
