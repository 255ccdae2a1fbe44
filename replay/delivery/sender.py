"""The loop that serves every target from one worker process, however many of them are slow."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from django import db
from django.db.models import QuerySet
from django.db.models.functions import Now

from errors.base.access.models import Application
from replay.delivery.answers import AnswerMasker, is_stamped
from replay.delivery.dispatcher import Dispatcher, Returned
from replay.delivery.recording import Sent
from replay.delivery.turns import IDLE_SECONDS, take_turn
from replay.models import Job, JobState, Kind
from replay.models.secrets import Secrets
from replay.models.targets import MAX_TIMEOUT_SECONDS
from replay.operations.rules import Rules
from replay.targets.time_limits import CLAIMING_SECONDS, max_task_seconds
from replay.worker_leases import SENDER, LeaseHolder

# Results of one batch come close together. Waiting this long for the next one saves a transaction.
GATHER_SECONDS = 0.004
MAX_GATHER_SECONDS = 0.03
RETRY_SECONDS = 0.5
# A task's result comes through the database. For a while after a send, look for it this often.
EAGER_SECONDS, POLL_SECONDS = 1, 0.02
OUTAGES = (db.OperationalError, db.InterfaceError, db.InternalError)

logger = logging.getLogger(__name__)


def running_jobs() -> QuerySet[Job]:
    return Job.objects.filter(state=JobState.RUNNING, started_at__lte=Now())


@dataclass
class _TargetState:
    """What the sender holds for one target."""

    rules: Rules
    secrets: set[str] = field(default_factory=set)
    in_flight: int = 0
    unrecorded: list[Sent] = field(default_factory=list)
    next_turn: float = 0
    eager_until: float = 0
    wanted: bool = True


class Sender:
    def __init__(self) -> None:
        self._dispatcher = Dispatcher()
        self._answers = AnswerMasker()
        self._targets: dict[int, _TargetState] = {}
        self._next_look = 0.0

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
                self._serve(target_id, state, claim=claim and state.wanted and not self._answers.is_full)
        if self._answers.is_busy:
            unrecorded = {sent.attempt.pk for state in self._targets.values() for sent in state.unrecorded}
            self._answers.save_finished(unrecorded=unrecorded)

    def _look_for_work(self) -> None:
        jobs = list(running_jobs().values_list("application_id", "target_ids"))
        applications = Application.objects.filter(id__in={application_id for application_id, _ in jobs})
        rules = {application.pk: Rules(application) for application in applications}
        wanted = {target_id: rules[owner] for owner, target_ids in jobs for target_id in target_ids}
        for target_id, current in wanted.items():
            self._targets.setdefault(target_id, _TargetState(current)).rules = current
        for target_id, state in list(self._targets.items()):
            state.wanted = target_id in wanted
            if not (state.wanted or state.in_flight or state.unrecorded):
                del self._targets[target_id]
        self._next_look = time.monotonic() + IDLE_SECONDS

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
        answer = self._answers.mask(
            state.rules.application.pk, state.rules.masker, state.secrets, claim, result
        )
        state.unrecorded.append(Sent(claim.attempt, result, answer, is_stamped(claim, result)))
        state.in_flight -= 1
        state.next_turn = 0

    def _serve(self, target_id: int, state: _TargetState, *, claim: bool) -> None:
        try:
            turn = take_turn(state.rules, target_id, state.unrecorded, claim=claim)
        except OUTAGES:
            raise
        except Exception:
            # A fault in one target's work must not stop the others.
            logger.exception("The turn of target %s failed", target_id)
            state.next_turn = time.monotonic() + 10 * RETRY_SECONDS
            return
        state.unrecorded = []
        now = time.monotonic()
        state.next_turn = now + min(
            turn.wait_seconds, POLL_SECONDS if now < state.eager_until else IDLE_SECONDS
        )
        if turn.claims and turn.target:
            codes = state.rules.codes
            self._dispatcher.send(turn, frozenset(name for name, code in codes.items() if code.rolls_back))
            state.in_flight += len(turn.claims)
            state.eager_until = now + EAGER_SECONDS if turn.target.kind == Kind.CELERY else 0
            state.secrets = Secrets.unsealed(turn.target.secrets).values()


def run_sender(*, stopping: Callable[[], bool], hand_over: Callable[[], None]) -> None:
    """Sends while there is work, then finishes what it began. Calls `hand_over` once the lease is free."""
    lease = LeaseHolder(SENDER)
    if not lease.hold():
        return
    began, has_lease = time.monotonic(), True
    claim_until, give_up = began + CLAIMING_SECONDS, began + max_task_seconds(MAX_TIMEOUT_SECONDS)
    with Sender() as sender:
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
