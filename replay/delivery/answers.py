"""Masks a target's answer for storing, and recognises one that the target has only repeated."""

import logging
import re
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from errors.base.core.prepared import run_prepared_sql
from errors.base.core.text import clean
from errors.base.masking import Masker
from replay.delivery.claiming import HEAVY_BYTES, Claim
from replay.operations.requests import Request
from replay.operations.rules import Rules
from replay.transactions.unit_of_work import replay_transaction
from replay.transport.outcomes import Result

MAX_ANSWER_CHARACTERS = 4000
# A request up to this size is scanned for secrets in about a millisecond.
MAX_INLINE_BYTES = 8 * 1024
# Of one target's requests that wait to be scanned. Past it, the target gets no more until they have been.
MAX_BACKLOG_BYTES = 16 * 1024 * 1024

# A JSON member that a service makes anew for each request: an id, or a time with seconds.
_STAMP = re.compile(
    rb'"(?:request|trace|error|incident)[_-]?id"\s*:\s*"([\w:.|-]{12,200})"'
    rb'|"timestamp"\s*:\s*"?(\d{10,19}|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)',
    re.IGNORECASE,
)

logger = logging.getLogger(__name__)


class _Waiting(NamedTuple):
    application_id: int
    target_id: int
    attempt_id: int
    request_bytes: int
    # The answer, and the processor's seconds that it took.
    scan: Future[tuple[str, float]]


class AnswerMasker:
    """An answer may quote its request's secrets. Finding those in a large request takes long enough for
    leases to run out, so that is done in a thread, and the answer is added to its attempt afterwards."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="answers")
        self._waiting: list[_Waiting] = []

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting)

    def is_full(self, target_id: int) -> bool:
        own = (each.request_bytes for each in self._waiting if each.target_id == target_id)
        return sum(own) > MAX_BACKLOG_BYTES

    def mask(self, rules: Rules, target_id: int, known: set[str], claim: Claim, result: Result) -> str:
        """Empty when the answer will follow through `save_finished`."""
        if not result.answer:
            return ""
        size = _bytes_to_scan(claim.request)
        if size <= MAX_INLINE_BYTES:
            return _masked(rules.masker, known, claim, result)
        scan = self._thread.submit(_masked_and_timed, rules.masker, known, claim, result)
        self._waiting.append(_Waiting(rules.application.pk, target_id, claim.attempt.pk, size, scan))
        return ""

    def save_finished(self, *, unrecorded: set[int]) -> list[tuple[int, float]]:
        """Returns the target and the seconds of each heavy scan.

        Leaves out the attempts in `unrecorded`, since recording would write over their answers.
        """
        finished = [each for each in self._waiting if each.scan.done() and each.attempt_id not in unrecorded]
        for application_id in {each.application_id for each in finished}:
            own = [each for each in finished if each.application_id == application_id]
            # Under the lock that an erasure takes.
            with replay_transaction(application_id):
                for each in own:
                    answer = {"id": each.attempt_id, "answer": each.scan.result()[0]}
                    run_prepared_sql(__package__, "add_answer", answer)
            self._waiting = [each for each in self._waiting if each not in own]
        heavy = [each for each in finished if each.request_bytes > HEAVY_BYTES]
        return [(each.target_id, each.scan.result()[1]) for each in heavy]

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)


def _bytes_to_scan(request: Request) -> int:
    return max(len(request.exact.body), len(request.body.exact)) + len(request.exact.endpoint)


def _masked_and_timed(masker: Masker, known: set[str], claim: Claim, result: Result) -> tuple[str, float]:
    began = time.thread_time()
    return _masked(masker, known, claim, result), time.thread_time() - began


def _masked(masker: Masker, known: set[str], claim: Claim, result: Result) -> str:
    try:
        secrets, shown = known | claim.request.secrets(masker), claim.request.body.shown
        answer = masker.mask_answer(result.answer, result.answer_content_type, secrets, shown)
    except Exception:
        # The outcome matters more than the text.
        logger.exception("The answer to attempt %s could not be masked, and is not kept", claim.attempt.pk)
        return ""
    return clean(answer.decode(errors="replace"), MAX_ANSWER_CHARACTERS)


def is_stamped(claim: Claim, result: Result) -> bool:
    """Whether a 500 has a request id or a time of its own, so that an equal answer can only be a copy."""
    stamps = _STAMP.findall(result.answer) if result.status == 500 else []
    if not stamps:
        return False
    exact = claim.request.exact
    names = [exact.correlation_id, exact.endpoint, exact.idempotency_key, claim.message.replay_id]
    sent = " ".join([*names, *exact.headers.values()]).encode(errors="replace")
    values = (request_id or moment for request_id, moment in stamps)
    return any(value not in sent and value not in claim.request.body.exact for value in values)
