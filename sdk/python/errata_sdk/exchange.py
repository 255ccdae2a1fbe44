"""What both middlewares keep about a request, for code that runs within it."""

from types import TracebackType
from typing import Any

from errata_sdk.captured import Captured
from errata_sdk.context import current
from errata_sdk.observers import trace_id


class Exchange:
    """The defaults stand on the class, so that a request that succeeds pays for none of them."""

    errata: Any
    # The last exception that the framework handled. Starlette clears its traceback after answering.
    noted: BaseException | None = None
    traceback: TracebackType | None = None
    # Read with the exception, since the span may have ended by the time of the report.
    trace_id: str | None = None
    # These wait for the answer, which may fail for the same cause. None once it has begun.
    captured: tuple[Captured, ...] | None = ()


def current_exchange() -> Any:
    context = current.get()
    return context.exchange if context else None


def note_exception(error: BaseException) -> None:
    """If the request now fails, this is why."""
    if exchange := current_exchange():
        exchange.noted, exchange.traceback, exchange.trace_id = error, error.__traceback__, trace_id()
