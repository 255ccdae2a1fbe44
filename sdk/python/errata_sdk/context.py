"""What is known about the request or record being handled."""

import os
import random
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from errata_sdk.replay import Replay

CORRELATION_HEADER = "X-Correlation-ID"
_FITS_A_HEADER = re.compile(r"[!-~]([ -~]{0,198}[!-~])?")


@cache
def _generator(pid: int) -> random.Random:
    """One per process, so that forked workers draw different ids."""
    return random.Random()


def _new_id() -> str:
    # An id is no secret, and `uuid4` would ask the kernel and give up the GIL on every request.
    return str(uuid.UUID(int=_generator(os.getpid()).getrandbits(128), version=4))


class Context:
    """Mutable, because frameworks run handlers in copies of the caller's context variables."""

    __slots__ = ("correlation_id", "replay", "user")

    def __init__(self, offered_id: str | None) -> None:
        usable = offered_id if offered_id and _FITS_A_HEADER.fullmatch(offered_id) else None
        self.correlation_id = usable or _new_id()
        self.user: str | None = None
        self.replay: Replay | None = None


current: ContextVar[Context | None] = ContextVar("errata", default=None)


@contextmanager
def correlate(offered_id: str | None = None) -> Iterator[str]:
    """Runs a block, such as a background job, under the given correlation id or a new one."""
    context = Context(offered_id)
    token = current.set(context)
    try:
        yield context.correlation_id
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
