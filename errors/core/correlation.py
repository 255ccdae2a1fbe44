"""The correlation id of the request or task in hand."""

import re
from contextvars import ContextVar
from random import getrandbits

_is_usable = re.compile(r"[^\x00-\x1f\x7f]{1,256}").fullmatch

current_correlation_id: ContextVar[str] = ContextVar("correlation_id", default="")


def adopt_correlation_id(header: str) -> str:
    """Makes the caller's id current, or a new one when theirs could not be sent back in a header."""
    correlation_id = header if _is_usable(header) else _new_uuid()
    current_correlation_id.set(correlation_id)
    return correlation_id


def _new_uuid() -> str:
    """A version 4 UUID. It is no secret, and `uuid4` is slow enough to show in the directory's rate."""
    digits = f"{getrandbits(128):032x}"
    return (
        f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-{'89ab'[getrandbits(2)]}{digits[17:20]}-{digits[20:]}"
    )
