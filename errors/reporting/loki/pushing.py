"""Loki's push API."""

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec
from django.conf import settings

from errors.base.core.failures import OutageError
from errors.base.core.outbound import Answer, post_json

PUSH_PATH = "/loki/api/v1/push"
# A batch may be larger than Loki's burst allowance, so starting it again would meet the same 429 for ever.
RATE_LIMIT_WAITS_SECONDS = (0.25, 0.5, 1, 2, 4)

logger = logging.getLogger(__name__)


class LokiUnavailableError(OutageError):
    pass


@dataclass(frozen=True)
class Entry:
    labels: dict[str, str]
    nanoseconds: int
    line: str
    correlation_id: str


def push(entries: Sequence[Entry]) -> None:
    """Raises when the entries should be pushed again later."""
    answer = _post(entries)
    if answer.status == 400:
        # A stricter Loki than the default may refuse old times or structured metadata. The line has both.
        now = time.time_ns()
        answer = _post(
            [replace(entry, nanoseconds=now + at, correlation_id="") for at, entry in enumerate(entries)]
        )
    if answer.status == 400:
        logger.error("Loki refused some of %s lines for good (400). Its own log says why.", len(entries))
    elif not answer.ok:
        raise LokiUnavailableError(f"Loki answered {answer.status}.")


def _post(entries: Sequence[Entry]) -> Answer:
    url = settings.LOKI_URL.rstrip("/").removesuffix(PUSH_PATH) + PUSH_PATH
    headers = {"X-Scope-OrgID": settings.LOKI_TENANT} if settings.LOKI_TENANT else {}
    body = _body(entries)
    answer = post_json(url, body, headers)
    for seconds in RATE_LIMIT_WAITS_SECONDS:
        if answer.status == 429:
            time.sleep(seconds)
            answer = post_json(url, body, headers)
    return answer


def _body(entries: Sequence[Entry]) -> bytes:
    streams: dict[tuple[tuple[str, str], ...], list[list[object]]] = defaultdict(list)
    for entry in entries:
        metadata = [{"correlation_id": entry.correlation_id}] if entry.correlation_id else []
        streams[tuple(entry.labels.items())].append([str(entry.nanoseconds), entry.line, *metadata])
    return msgspec.json.encode(
        {"streams": [{"stream": dict(labels), "values": values} for labels, values in streams.items()]}
    )
