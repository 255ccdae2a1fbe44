"""Masks a target's answer for storing, and recognises one that the target has only repeated."""

import logging
import re
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from errors.base.core.prepared import run_prepared_sql
from errors.base.core.text import clean
from errors.base.masking import Masker
from replay.delivery.claiming import Claim
from replay.operations.requests import Request
from replay.transactions.unit_of_work import replay_transaction
from replay.transport.outcomes import Result

MAX_ANSWER_CHARACTERS = 4000
# A request up to this size is scanned for secrets in about a millisecond.
MAX_INLINE_BYTES = 8 * 1024
# Of requests that wait to be scanned. Past it, nothing more is claimed until they have been.
MAX_BACKLOG_BYTES = 64 * 1024 * 1024

# A JSON member that a service makes anew for each request: an id, or a time with seconds.
_STAMP = re.compile(
    rb'"(?:request|trace|error|incident)[_-]?id"\s*:\s*"([\w:.|-]{12,200})"'
    rb'|"timestamp"\s*:\s*"?(\d{10,19}|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)',
    re.IGNORECASE,
)

logger = logging.getLogger(__name__)


class _Waiting(NamedTuple):
    application_id: int
    attempt_id: int
    request_bytes: int
    answer: Future[str]


class AnswerMasker:
    """An answer may quote its request's secrets. Finding those in a large request takes long enough for
    leases to run out, so that is done in a thread, and the answer is added to its attempt afterwards."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="answers")
        self._waiting: list[_Waiting] = []

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting)

    @property
    def is_full(self) -> bool:
        return sum(each.request_bytes for each in self._waiting) > MAX_BACKLOG_BYTES

    def mask(self, application_id: int, masker: Masker, known: set[str], claim: Claim, result: Result) -> str:
        """Empty when the answer will follow through `save_finished`."""
        if not result.answer:
            return ""
        size = _bytes_to_scan(claim.request)
        if size <= MAX_INLINE_BYTES:
            return _masked(masker, known, claim, result)
        answer = self._thread.submit(_masked, masker, known, claim, result)
        self._waiting.append(_Waiting(application_id, claim.attempt.pk, size, answer))
        return ""

    def save_finished(self, *, unrecorded: set[int]) -> None:
        """Leaves out the attempts in `unrecorded`, since recording would write over their answers."""
        for each in [each for each in self._waiting if each.answer.done()]:
            if each.attempt_id not in unrecorded:
                # Under the lock that an erasure takes.
                with replay_transaction(each.application_id):
                    answer = {"id": each.attempt_id, "answer": each.answer.result()}
                    run_prepared_sql(__package__, "add_answer", answer)
                self._waiting.remove(each)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)


def _bytes_to_scan(request: Request) -> int:
    return max(len(request.exact.body), len(request.body.exact)) + len(request.exact.endpoint)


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
