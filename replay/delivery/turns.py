"""One transaction for one target: record what has finished, then claim what may go."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models.functions import Now

from replay.delivery.claiming import Claim, Claimer
from replay.delivery.recording import Sent, expire, record
from replay.models import Item, ItemState, Target
from replay.operations.rules import Rules
from replay.pausing import pause_if_restored
from replay.targets.time_limits import START_SECONDS
from replay.transactions.unit_of_work import replay_transaction

IDLE_SECONDS = 0.2
# Keeps a high rate from costing a transaction for every send.
SHORTEST_REST_SECONDS = 0.02


@dataclass(frozen=True)
class Turn:
    target: Target | None
    claims: list[Claim] = field(default_factory=list)
    # By `time.monotonic()`.
    start_by: float = 0
    # How soon another turn is worth taking if no result comes first.
    rest_seconds: float = IDLE_SECONDS


def take_turn(
    rules: Rules, target_id: int, sends: Sequence[Sent], *, claim: bool = True, now: datetime | None = None
) -> Turn:
    # Read before the lease begins, so that a freeze at any later point shuts the gate.
    start_by = time.monotonic() + START_SECONDS
    with replay_transaction(rules.application.pk, now=now) as unit:
        target = unit.load(Target, [target_id]).get(target_id)
        if sends:
            record(unit, target, sends)
        if target is None or not claim:
            return Turn(target)
        if pause_if_restored(unit) or time.monotonic() > start_by - START_SECONDS / 2:
            return Turn(target, rest_seconds=0)
        target.application = rules.application  # Saves the transport a query.
        claimer = Claimer(unit, target, rules)
        claims = claimer.claim()
    rest = IDLE_SECONDS
    if claimer.has_more:
        rest = 0
    elif target.next_send_at and target.next_send_at > unit.now:
        rest = min(max((target.next_send_at - unit.now).total_seconds(), SHORTEST_REST_SECONDS), rest)
    return Turn(target, claims, start_by, rest)


def expire_leases(*, now: datetime | None = None) -> None:
    overdue = Item.objects.filter(state=ItemState.SENDING, lease_until__lt=now or Now())
    for application_id in set(overdue.values_list("job__application_id", flat=True)):
        with replay_transaction(application_id, now=now) as unit:
            expire(unit, list(overdue.filter(job__application_id=application_id)))
