"""Keeps long work to a few worker processes, so that the others stay free, and wakes one for it.

The installation has one preparer, and each worker has its own senders. Safety does not depend on these
leases: any number of senders would still claim each item only once.
"""

import time
from datetime import timedelta
from uuid import uuid4

from celery import current_app
from django.conf import settings
from django.db.models import Q
from django.db.models.functions import Now

from errors.base.scheduling.wake import wake
from replay.models import WorkerLease

SENDER, PREPARER = "sender", "preparer"
HOLD_SECONDS = {SENDER: 5, PREPARER: 15}
# A sender that has handed over may wait for a hanging target beside its successor. Then two in four send.
PROCESSES_PER_SENDER = 4

# Made before the worker forks, so its processes share it.
_WORKER_ID = uuid4().hex


def holders(kind: str) -> set[str]:
    """The names of the leases of that kind that are held."""
    held = WorkerLease.objects.filter(_held(kind), name__startswith=kind)
    return set(held.values_list("name", flat=True))


def _held(kind: str) -> Q:
    """Ignores an expiry too far ahead for any renewal: the clock has been set back since."""
    return Q(until__gt=Now(), until__lte=Now() + timedelta(seconds=2 * HOLD_SECONDS[kind]))


class LeaseHolder:
    def __init__(self, kind: str, name: str = "") -> None:
        self.name = name or kind
        self._kind = kind
        self._holder = uuid4()
        self._renew_at = 0.0

    def hold(self) -> bool:
        """Takes or renews the lease. Cheap enough to call in a loop."""
        if time.monotonic() < self._renew_at:
            return True
        if not self._renew_at:
            WorkerLease.objects.bulk_create(
                [WorkerLease(self.name, self._holder, Now())], ignore_conflicts=True
            )
        free = WorkerLease.objects.filter(Q(holder=self._holder) | ~_held(self._kind), name=self.name)
        held = free.update(holder=self._holder, until=Now() + timedelta(seconds=HOLD_SECONDS[self._kind]))
        if held:
            self._renew_at = time.monotonic() + 1
        return bool(held)

    def release(self) -> None:
        WorkerLease.objects.filter(name=self.name, holder=self._holder).update(until=Now())


def take_sender_lease() -> LeaseHolder | None:
    """One of this worker's own, unless all are held."""
    slots = range(max(settings.WORKER_PROCESSES // PROCESSES_PER_SENDER, 1))
    leases = (LeaseHolder(SENDER, f"{SENDER} {slot} {_WORKER_ID}") for slot in slots)
    return next((lease for lease in leases if lease.hold()), None)


def drop_old_leases() -> None:
    """Those of workers that have ended."""
    WorkerLease.objects.filter(until__lt=Now() - timedelta(hours=1)).delete()


def wake_sender(passes: int = 0) -> None:
    """Tasks are found by name here, because `replay.tasks` is a layer above."""
    wake(current_app.tasks["replay.tasks.send"], passes)


def wake_preparer() -> None:
    wake(current_app.tasks["replay.tasks.prepare"])
