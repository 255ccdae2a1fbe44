"""The correlation id of the request or task in hand."""

from contextvars import ContextVar
from uuid import uuid4

MAX_LENGTH = 256

current_correlation_id: ContextVar[str] = ContextVar("correlation_id", default="")


def adopt_correlation_id(header: str) -> str:
    """Makes the caller's id current, or a new one when theirs could not be sent back in a header."""
    usable = 0 < len(header) <= MAX_LENGTH and all(c >= " " and c != "\x7f" for c in header)
    correlation_id = header if usable else str(uuid4())
    current_correlation_id.set(correlation_id)
    return correlation_id
