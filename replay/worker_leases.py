"""Keeps long work to one worker process, so that the others stay free. Nothing's safety rests on a seat."""

import time
from datetime import timedelta
from uuid import uuid4

from django.db.models import Q
from django.db.models.functions import Now

from replay.models import Seat

SENDER, PREPARER = "sender", "preparer"
HOLD_SECONDS = {SENDER: 5, PREPARER: 15}


def is_taken(name: str) -> bool:
    return Seat.objects.filter(_held(name), name=name).exists()


def _held(name: str) -> Q:
    """A time that no renewal could have set dates from before the clock was set back."""
    return Q(until__gt=Now(), until__lte=Now() + timedelta(seconds=2 * HOLD_SECONDS[name]))


class SeatHolder:
    def __init__(self, name: str) -> None:
        self._name = name
        self._holder = uuid4()
        self._renew_at = 0.0

    def hold(self) -> bool:
        """Takes or keeps the seat. Cheap enough to call in a loop."""
        if time.monotonic() < self._renew_at:
            return True
        if not self._renew_at:
            Seat.objects.bulk_create([Seat(self._name, self._holder, Now())], ignore_conflicts=True)
        free = Seat.objects.filter(Q(holder=self._holder) | ~_held(self._name), name=self._name)
        held = free.update(holder=self._holder, until=Now() + timedelta(seconds=HOLD_SECONDS[self._name]))
        if held:
            self._renew_at = time.monotonic() + 1
        return bool(held)

    def leave(self) -> None:
        Seat.objects.filter(name=self._name, holder=self._holder).update(until=Now())
