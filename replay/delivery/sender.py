"""The loop that serves a share of the targets from one worker process, however many of them are slow."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from django import db

from errors.base.access.models import Application
from replay.delivery.answers import AnswerMasker, is_stamped
from replay.delivery.dispatcher import Dispatcher, Returned
from replay.delivery.recording import Sent
from replay.delivery.sharing import needs_another_sender, running_targets, shares_of
from replay.delivery.turns import IDLE_SECONDS, take_turn
from replay.models import Kind
from replay.models.secrets import Secrets
from replay.models.targets import MAX_TIMEOUT_SECONDS
from replay.operations.rules import Rules
from replay.targets.time_limits import CLAIMING_SECONDS, max_task_seconds
from replay.worker_leases import SENDER, holders, take_sender_lease, wake_sender

# Results of one batch come close together. Waiting this long for the next one saves a transaction.
GATHER_SECONDS = 0.004
MAX_GATHER_SECONDS = 0.03
RETRY_SECONDS = 0.5
# A task's result comes through the database. For a while after a send, look for it this often.
EAGER_SECONDS, POLL_SECONDS = 1, 0.02
# While other targets have work, one with large bodies rests this many times as long as those took.
REST = 9
# A new sender wakes the next. Workers that have no room for one pass the wake-up on, this many times in all.
MAX_PASSES = 10
OUTAGES = (db.OperationalError, db.InterfaceError, db.InternalError)

logger = logging.getLogger(__name__)


@dataclass
class _TargetState:
    """What the sender holds for one target."""

    rules: Rules
    secrets: set[str] = field(default_factory=set)
    in_flight: int = 0
    unrecorded: list[Sent] = field(default_factory=list)
    next_turn: float = 0
    eager_until: float = 0
    # How many requests this sender may have in flight. Zero once the target is another's.
    share: int = 0
    rest_until: float = 0


class Sender:
    def __init__(self, name: str = SENDER) -> None:
        self._name = name
        self._dispatcher = Dispatcher()
        self._answers = AnswerMasker()
        self._targets: dict[int, _TargetState] = {}
        self._next_look = 0.0
        self._several_targets = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._dispatcher.close()
        self._answers.close()

    @property
    def in_flight(self) -> int:
        return sum(state.in_flight for state in self._targets.values())

    @property
    def is_busy(self) -> bool:
        return self._answers.is_busy or any(
            state.in_flight or state.unrecorded for state in self._targets.values()
        )

    @property
    def has_work(self) -> bool:
        return bool(self._targets) or self._answers.is_busy

    def step(self, *, claim: bool = True) -> None:
        """Waits briefly for results, and takes a turn for each target that is due one."""
        if time.monotonic() >= self._next_look:
            self._look_for_work()
        wake_at = min([self._next_look, *(state.next_turn for state in self._targets.values())])
        self._gather(wake_at - time.monotonic())
        for target_id, state in self._targets.items():
            if time.monotonic() >= state.next_turn:
                self._serve(target_id, state, self._room(target_id, state) if claim else 0)
        if self._answers.is_busy:
            unrecorded = {sent.attempt.pk for state in self._targets.values() for sent in state.unrecorded}
            for target_id, seconds in self._answers.save_finished(unrecorded=unrecorded):
                self._rest(target_id, seconds)

    def _look_for_work(self) -> None:
        targets = running_targets()
        shares = shares_of(self._name, holders(SENDER) | {self._name}, targets)
        applications = Application.objects.filter(id__in={target.application_id for target in shares})
        rules = {application.pk: Rules(application) for application in applications}
        self._several_targets = len(targets) > 1
        for state in self._targets.values():
            state.share = 0
        for target, share in shares.items():
            state = self._targets.setdefault(target.pk, _TargetState(rules[target.application_id]))
            state.rules, state.share = rules[target.application_id], share
            if not self._several_targets:
                state.rest_until = 0
        for target_id, state in list(self._targets.items()):
            if not (state.share or state.in_flight or state.unrecorded):
                del self._targets[target_id]
        self._next_look = time.monotonic() + IDLE_SECONDS

    def _room(self, target_id: int, state: _TargetState) -> int:
        if time.monotonic() < state.rest_until or self._answers.is_full(target_id):
            return 0
        return max(state.share - state.in_flight, 0)

    def _rest(self, target_id: int, worked_seconds: float) -> None:
        if worked_seconds and self._several_targets and (state := self._targets.get(target_id)):
            state.rest_until = max(state.rest_until, time.monotonic()) + REST * worked_seconds

    def _gather(self, wait_seconds: float) -> None:
        returned = self._dispatcher.collect(wait_seconds)
        give_up = time.monotonic() + MAX_GATHER_SECONDS
        while returned:
            for each in returned:
                self._receive(each)
            more_expected = self.in_flight and time.monotonic() < give_up
            returned = self._dispatcher.collect(GATHER_SECONDS) if more_expected else []

    def _receive(self, returned: Returned) -> None:
        target_id, claim, result = returned
        state = self._targets[target_id]
        answer = self._answers.mask(state.rules, target_id, state.secrets, claim, result)
        state.unrecorded.append(Sent(claim.attempt, result, answer, is_stamped(claim, result)))
        state.in_flight -= 1
        state.next_turn = 0

    def _serve(self, target_id: int, state: _TargetState, room: int) -> None:
        try:
            turn = take_turn(state.rules, target_id, state.unrecorded, claim=room > 0, most=room)
        except OUTAGES:
            raise
        except Exception:
            # A fault in one target's work must not stop the others.
            logger.exception("The turn of target %s failed", target_id)
            state.next_turn = time.monotonic() + 10 * RETRY_SECONDS
            return
        state.unrecorded = []
        self._rest(target_id, turn.heavy_seconds)
        now = time.monotonic()
        wait = state.rest_until - now if now < state.rest_until else turn.wait_seconds
        state.next_turn = now + min(wait, POLL_SECONDS if now < state.eager_until else IDLE_SECONDS)
        if turn.claims and turn.target:
            codes = state.rules.codes
            self._dispatcher.send(turn, frozenset(name for name, code in codes.items() if code.rolls_back))
            state.in_flight += len(turn.claims)
            state.eager_until = now + EAGER_SECONDS if turn.target.kind == Kind.CELERY else 0
            state.secrets = Secrets.unsealed(turn.target.secrets).values()


def run_sender(*, stopping: Callable[[], bool], hand_over: Callable[[], None], passes: int = 0) -> None:
    """Sends while there is work, then finishes what it began. Calls `hand_over` once the lease is free."""
    if (lease := take_sender_lease()) is None:
        if passes:
            wake_sender(passes - 1)
        return
    if needs_another_sender():
        wake_sender(MAX_PASSES)
    began, has_lease = time.monotonic(), True
    claim_until, give_up = began + CLAIMING_SECONDS, began + max_task_seconds(MAX_TIMEOUT_SECONDS)
    with Sender(lease.name) as sender:
        while (has_lease or sender.is_busy) and time.monotonic() < give_up:
            try:
                claim = has_lease and time.monotonic() < claim_until and not stopping() and lease.hold()
                sender.step(claim=claim)
                if has_lease and not (claim and sender.has_work):
                    lease.release()
                    has_lease = False
                    hand_over()
            except OUTAGES as error:
                # The results stay in hand, and are recorded when PostgreSQL is back.
                logger.warning("The sender cannot reach PostgreSQL: %s", error)
                db.connection.close()
                has_lease = has_lease and sender.is_busy
                time.sleep(RETRY_SECONDS)
