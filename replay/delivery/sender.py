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
from replay.delivery.courier import Courier, Returned
from replay.delivery.leases import SHIFT_SECONDS, longest_task_seconds
from replay.delivery.recording import Sent
from replay.delivery.turns import IDLE_SECONDS, take_turn
from replay.models import Job, JobState
from replay.models.targets import LONGEST_TIMEOUT_SECONDS
from replay.operations.rules import Rules
from replay.seats import SENDER, SeatHolder
from replay.targets.secrets import Secrets

# Results of one batch come close together. Waiting this long for the next one saves a transaction.
GATHER_SECONDS = 0.004
LONGEST_GATHER_SECONDS = 0.03
RETRY_SECONDS = 0.5
OUTAGES = (db.OperationalError, db.InterfaceError, db.InternalError)

logger = logging.getLogger(__name__)


def running_jobs() -> QuerySet[Job]:
    return Job.objects.filter(state=JobState.RUNNING, started_at__lte=Now())


@dataclass
class _Desk:
    """What the sender holds for one target."""

    rules: Rules
    secrets: set[str] = field(default_factory=set)
    in_flight: int = 0
    unrecorded: list[Sent] = field(default_factory=list)
    next_turn: float = 0
    wanted: bool = True


class Sender:
    def __init__(self) -> None:
        self._courier = Courier()
        self._answers = AnswerMasker()
        self._desks: dict[int, _Desk] = {}
        self._next_look = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._courier.close()
        self._answers.close()

    @property
    def in_flight(self) -> int:
        return sum(desk.in_flight for desk in self._desks.values())

    @property
    def is_busy(self) -> bool:
        return self._answers.is_busy or any(
            desk.in_flight or desk.unrecorded for desk in self._desks.values()
        )

    @property
    def has_work(self) -> bool:
        return bool(self._desks) or self._answers.is_busy

    def step(self, *, claim: bool = True) -> None:
        """Waits briefly for results, and takes a turn for each target that is due one."""
        if time.monotonic() >= self._next_look:
            self._look_for_work()
        wake_at = min([self._next_look, *(desk.next_turn for desk in self._desks.values())])
        self._gather(wake_at - time.monotonic())
        for target_id, desk in self._desks.items():
            if time.monotonic() >= desk.next_turn:
                self._serve(target_id, desk, claim=claim and desk.wanted and not self._answers.is_full)
        if self._answers.is_busy:
            unrecorded = {sent.attempt.pk for desk in self._desks.values() for sent in desk.unrecorded}
            self._answers.save_finished(unrecorded=unrecorded)

    def _look_for_work(self) -> None:
        jobs = list(running_jobs().values_list("application_id", "target_ids"))
        applications = Application.objects.filter(id__in={application_id for application_id, _ in jobs})
        rules = {application.pk: Rules(application) for application in applications}
        wanted = {target_id: rules[owner] for owner, target_ids in jobs for target_id in target_ids}
        for target_id, current in wanted.items():
            self._desks.setdefault(target_id, _Desk(current)).rules = current
        for target_id, desk in list(self._desks.items()):
            desk.wanted = target_id in wanted
            if not (desk.wanted or desk.in_flight or desk.unrecorded):
                del self._desks[target_id]
        self._next_look = time.monotonic() + IDLE_SECONDS

    def _gather(self, wait_seconds: float) -> None:
        returned = self._courier.collect(wait_seconds)
        give_up = time.monotonic() + LONGEST_GATHER_SECONDS
        while returned:
            for each in returned:
                self._receive(each)
            more_expected = self.in_flight and time.monotonic() < give_up
            returned = self._courier.collect(GATHER_SECONDS) if more_expected else []

    def _receive(self, returned: Returned) -> None:
        target_id, claim, result = returned
        desk = self._desks[target_id]
        answer = self._answers.mask(desk.rules.application.pk, desk.rules.masker, desk.secrets, claim, result)
        desk.unrecorded.append(Sent(claim.attempt, result, answer, is_stamped(claim, result)))
        desk.in_flight -= 1
        desk.next_turn = 0

    def _serve(self, target_id: int, desk: _Desk, *, claim: bool) -> None:
        try:
            turn = take_turn(desk.rules, target_id, desk.unrecorded, claim=claim)
        except OUTAGES:
            raise
        except Exception:
            # A fault in one target's work must not stop the others.
            logger.exception("The turn of target %s failed", target_id)
            desk.next_turn = time.monotonic() + 10 * RETRY_SECONDS
            return
        desk.unrecorded = []
        desk.next_turn = time.monotonic() + turn.rest_seconds
        if turn.claims and turn.target:
            codes = desk.rules.codes
            self._courier.send(turn, frozenset(name for name, code in codes.items() if code.rolls_back))
            desk.in_flight += len(turn.claims)
            desk.secrets = Secrets.of(turn.target).values()


def work_a_shift(*, stopping: Callable[[], bool], hand_over: Callable[[], None]) -> None:
    """Sends while there is work, then finishes what it began. `hand_over` is called once the seat is free."""
    seat = SeatHolder(SENDER)
    if not seat.hold():
        return
    began, seated = time.monotonic(), True
    claim_until, give_up = began + SHIFT_SECONDS, began + longest_task_seconds(LONGEST_TIMEOUT_SECONDS)
    with Sender() as sender:
        while (seated or sender.is_busy) and time.monotonic() < give_up:
            try:
                claim = seated and time.monotonic() < claim_until and not stopping() and seat.hold()
                sender.step(claim=claim)
                if seated and not (claim and sender.has_work):
                    seat.leave()
                    seated = False
                    hand_over()
            except OUTAGES as error:
                # The results stay in hand, and are recorded when PostgreSQL is back.
                logger.warning("The sender cannot reach PostgreSQL: %s", error)
                db.connection.close()
                seated = seated and sender.is_busy
                time.sleep(RETRY_SECONDS)
