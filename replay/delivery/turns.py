"""One transaction for one target: record what has finished, then claim what may go."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from replay.delivery.claiming import Claim, Claimer
from replay.delivery.recording import Sent, record
from replay.delivery.task_results import record_task_results
from replay.models import Kind, Target
from replay.operations.rules import Rules
from replay.pausing import pause_if_restored
from replay.targets.time_limits import START_SECONDS
from replay.transactions.unit_of_work import replay_transaction

IDLE_SECONDS = 0.2
# Keeps a high rate from costing a transaction for every send.
MIN_WAIT_SECONDS = 0.02


@dataclass(frozen=True)
class Turn:
    target: Target | None
    claims: list[Claim] = field(default_factory=list)
    # By `time.monotonic()`.
    start_by: float = 0
    # How soon another turn is worth taking if no result comes first.
    wait_seconds: float = IDLE_SECONDS
    # How long it held the lock, if it claimed large bodies.
    heavy_seconds: float = 0


def take_turn(
    rules: Rules,
    target_id: int,
    sends: Sequence[Sent],
    *,
    claim: bool = True,
    most: int | None = None,
    now: datetime | None = None,
) -> Turn:
    """`most` lowers what the target's rate and concurrency allow, and never raises it."""
    # Read before the lease begins, so that a process that freezes after this sends nothing late.
    start_by = time.monotonic() + START_SECONDS
    with replay_transaction(rules.application.pk, now=now) as unit:
        target = unit.load(Target, [target_id]).get(target_id)
        if sends:
            record(unit, target, sends)
        if target is not None and target.kind == Kind.CELERY:
            record_task_results(unit)
        if target is None or not claim:
            return Turn(target)
        if pause_if_restored(unit) or time.monotonic() > start_by - START_SECONDS / 2:
            return Turn(target, wait_seconds=0)
        target.application = rules.application  # Saves the transport a query.
        claimer = Claimer(unit, target, rules)
        claims = claimer.claim(most or target.concurrency)
    wait = IDLE_SECONDS
    if claimer.has_more:
        wait = 0
    elif target.next_send_at and target.next_send_at > unit.now:
        wait = min(max((target.next_send_at - unit.now).total_seconds(), MIN_WAIT_SECONDS), wait)
    return Turn(target, claims, start_by, wait, time.monotonic() - unit.opened if claimer.is_heavy else 0)
