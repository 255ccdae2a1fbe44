"""The correlation id of the request or task in hand."""

import re
from contextvars import ContextVar
from random import getrandbits
from uuid import UUID

_is_usable = re.compile(r"[^\x00-\x1f\x7f]{1,256}").fullmatch

current_correlation_id: ContextVar[str] = ContextVar("correlation_id", default="")


def adopt_correlation_id(header: str) -> str:
    """Makes the caller's id current, or a new one when theirs could not be sent back in a header."""
    # It is no secret.
    correlation_id = header if _is_usable(header) else str(UUID(int=getrandbits(128), version=4))
    current_correlation_id.set(correlation_id)
    return correlation_id
