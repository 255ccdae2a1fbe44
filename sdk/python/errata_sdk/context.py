"""What is known about the request or record being handled."""

import os
import random
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, get_args

from errata_sdk.replay import Replay
from errata_sdk.work import Applied, Work

CORRELATION_HEADER = "X-Correlation-ID"
_FITS_A_HEADER = re.compile(r"[!-~]([ -~]{0,198}[!-~])?")
_UUID4_FREE = 0xFFFFFFFF_FFFF_0FFF_3FFF_FFFFFFFFFFFF
_UUID4_FIXED = 0x00000000_0000_4000_8000_000000000000


@cache
def _generator(pid: int) -> random.Random:
    """One per process, so that forked workers draw different ids."""
    return random.Random()


def _new_id() -> str:
    # An id is no secret, and `uuid4` would ask the kernel and give up the GIL on every request.
    digits = (_generator(os.getpid()).getrandbits(128) & _UUID4_FREE | _UUID4_FIXED).to_bytes(16).hex()
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


class Context:
    """Mutable, because frameworks run handlers in copies of the caller's context variables."""

    __slots__ = ("correlation_id", "exchange", "replay", "service", "user", "work")

    def __init__(self, offered_id: str | None, service: str | None = None, work: Work | None = None) -> None:
        usable = offered_id if offered_id and _FITS_A_HEADER.fullmatch(offered_id) else None
        self.correlation_id = usable or _new_id()
        self.service = service
        self.work = work
        self.user: str | None = None
        self.replay: Replay | None = None
        # Within an HTTP request, the middleware's `Exchange`.
        self.exchange: Any = None


current: ContextVar[Context | None] = ContextVar("errata", default=None)


@contextmanager
def correlate(offered_id: str | None = None) -> Iterator[str]:
    """Runs a block, such as a background job, under the given correlation id or a new one."""
    outer = current.get()
    context = Context(offered_id, outer.service, outer.work) if outer else Context(offered_id)
    context.exchange = outer and outer.exchange
    with running(context):
        yield context.correlation_id


@contextmanager
def running(context: Context) -> Iterator[None]:
    token = current.set(context)
    try:
        yield
    finally:
        current.reset(token)


def correlation_id() -> str | None:
    context = current.get()
    return context.correlation_id if context else None


def current_replay() -> Replay | None:
    """The replay whose signature the middleware verified, or None for any other request."""
    context = current.get()
    return context.replay if context else None


def set_user(user_id: object) -> None:
    """Names the authenticated user. A replay of this request will run on their behalf."""
    if context := current.get():
        context.user = None if user_id is None else str(user_id)


def current_work() -> Work | None:
    context = current.get()
    return context.work if context else None


def set_applied(applied: Applied) -> None:
    """Says what has become of this request's work, should the request now fail.

    "no" takes back the writes seen so far, as after undoing them. Later writes count again.
    """
    if applied not in get_args(Applied):
        raise ValueError(f'set_applied takes "no", "maybe" or "yes", not {applied!r}.')
    if work := current_work():
        work.declared = applied
        if applied == "no":
            work.committed.clear()
