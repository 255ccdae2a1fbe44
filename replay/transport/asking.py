"""One "was this applied?" exchange with a service. See docs/reference/protocol.md."""

import json
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from yarl import URL

from replay.transport.destination import clean_endpoint
from replay.transport.http import HttpSender
from replay.transport.outcomes import Result
from replay.transport.preparing import SavedRequest, replay_headers, signed
from replay.transport.target import HttpTarget

MAX_QUESTIONS = 100


@dataclass(frozen=True, slots=True)
class Reply:
    # By replay id, for those that the service is sure about.
    applied: dict[str, bool] = field(default_factory=dict)
    # The kind of failure, as in Result, if the service gave no usable answer.
    failure: str = ""


class _Document(msgspec.Struct):
    applied: dict[str, Any]


async def ask(target: HttpTarget, questions: Sequence[dict[str, Any]]) -> Reply:
    request = SavedRequest(
        method="POST",
        endpoint=target.applied_path,
        body=json.dumps({"operations": questions}).encode(),
        content_type="application/json",
        replay_id=str(uuid.uuid4()),
        idempotency_key="",
    )
    url = URL(target.base_url + clean_endpoint(target.applied_path), encoded=True)
    async with HttpSender(target) as sender:
        result = await sender.exchange(
            signed(target, request, url, replay_headers(request), now=int(time.time()))
        )
    return _reply(result)


def _reply(result: Result) -> Reply:
    if result.status != 200:
        return Reply(failure=f"http_{result.status}" if result.status else result.kind)
    try:
        said = msgspec.json.decode(result.answer, type=_Document).applied
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return Reply(failure="no_verdicts")
    return Reply({replay_id: word == "yes" for replay_id, word in said.items() if word in ("yes", "no")})
