"""What a send proves about whether the work was applied."""

import errno
import re
import socket
import ssl
from collections.abc import Container
from dataclasses import dataclass, field
from enum import StrEnum

_CERTIFICATE_ALERT = re.compile(r"ALERT_(\w*CERTIFICATE|UNKNOWN_CA)")


class Outcome(StrEnum):
    DELIVERED = "delivered"
    RETRY = "retry"  # Proved not applied.
    UNAUTHORIZED = "unauthorized"
    REJECTED = "rejected"
    UNKNOWN = "unknown"  # May have been applied.
    QUEUED = "queued"  # A broker has the task. Its result follows.
    FAILED = "failed"  # The task failed, after its own retries, with nothing seen applied.


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """`kind` is a short stable name to group failures by, such as `http_422` or `dns`; empty if delivered.

    `sent` is false when nothing left this process. `answer` is the target's own bytes, not masked.
    """

    outcome: Outcome
    kind: str = ""
    sent: bool = True
    status: int | None = None
    error_code: str = ""
    retry_after_seconds: float | None = None
    answer: bytes = field(default=b"", repr=False)
    answer_content_type: str = ""
    duration_seconds: float = 0.0
    # The service says that it did a part of the work before it failed.
    partly_applied: bool = False
    # The target repeated an answer that it had stored under the key.
    stored: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Health:
    """What a probe found: `kind` as in Result, and `detail` for a person to read."""

    ok: bool
    detail: str
    kind: str = ""
    status: int | None = None
    duration_seconds: float = 0.0


def classify(
    status: int, *, retry_after_seconds: float | None, error_code: str, rolls_back: Container[str]
) -> Outcome:
    if 200 <= status < 300:
        return Outcome.DELIVERED
    if status == 401:
        return Outcome.UNAUTHORIZED
    if status in (408, 425, 429) or (status == 503 and retry_after_seconds is not None):
        return Outcome.RETRY
    # A form's handler redirects once it is done, and a 409 asks to wait while the same key is being served.
    if status in (302, 303) or (status == 409 and retry_after_seconds is not None):
        return Outcome.UNKNOWN
    if 300 <= status < 500:
        return Outcome.REJECTED
    if 500 <= status < 600 and error_code and error_code in rolls_back:
        return Outcome.RETRY
    return Outcome.UNKNOWN


def refuses_certificate(error: BaseException | None) -> bool:
    """In TLS 1.3 this alert comes after the request was written. The server has read none of it."""
    return isinstance(error, ssl.SSLError) and bool(
        _CERTIFICATE_ALERT.search(getattr(error, "reason", "") or "")
    )


def failure_kind(error: OSError) -> str:
    if refuses_certificate(error):
        return "client_certificate"
    if isinstance(error, TimeoutError):
        return "connect_timeout"
    if isinstance(error, socket.gaierror):
        return "dns"
    if isinstance(error, ssl.SSLError):
        return "tls"
    return "refused" if error.errno == errno.ECONNREFUSED else "unreachable"
