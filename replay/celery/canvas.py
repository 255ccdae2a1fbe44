"""The body of a task's message: its arguments, and the other tasks that it starts."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from errors.base.jsontext import skip_space, value_end
from replay.transport.exceptions import RefusedError

EMBEDDED = frozenset({"callbacks", "errbacks", "chain", "chord"})

_LINKS = ("link", "link_error", "chain", "chord")
# The keyword arguments in which each of Celery's own primitives keeps its signatures.
_PARTS = {
    "chain": ("tasks",),
    "group": ("tasks",),
    "chord": ("header", "body"),
    "xmap": ("task",),
    "xstarmap": ("task",),
    "chunks": ("task",),
}
# Celery adds it to a canvas by itself. It only returns its arguments.
_ACCUMULATE = "celery.accumulate"


@dataclass(frozen=True, slots=True)
class Canvas:
    """The names of the tasks that a message starts."""

    # After it has succeeded, in order.
    chain: list[str]
    callbacks: list[str]
    errbacks: list[str]
    # The body of the chord that it was a member of. It is not in `body`.
    chord: list[str]
    # What is sent.
    body: bytes

    @property
    def started(self) -> list[str]:
        return [*self.chain, *self.callbacks, *self.errbacks]


def read_canvas(body: bytes) -> Canvas:
    """Raises RefusedError unless the body is `[args, kwargs, embed]` in JSON.

    A chord has counted its member's failure, and a second result would upset its count. So it is taken out.
    """
    try:
        # The parser that the worker uses, so that both read a repeated name alike.
        match json.loads(body.decode()):
            case [list(), dict(), dict() | None as embed] if (embed or {}).keys() <= EMBEDDED:
                return _canvas(body, embed or {})
    except (ValueError, RecursionError) as error:
        raise RefusedError("bad_task") from error
    raise RefusedError("bad_task")


def _canvas(body: bytes, embed: dict[str, Any]) -> Canvas:
    steps = embed.get("chain") or []
    if not isinstance(steps, list):
        raise RefusedError("bad_task")
    # A chain that is a member of a chord has the chord on its last step.
    chords = [embed.pop("chord", None), *(_options(step).pop("chord", None) for step in steps)]
    if any(chords):
        start = value_end(body, _after_mark(body, value_end(body, _after_mark(body, 0))))
        body = b"%b, %b]" % (body[:start], json.dumps(embed | {"chord": None}).encode())
    return Canvas(
        chain=list(_names(steps[::-1])),
        callbacks=list(_names(embed.get("callbacks"))),
        errbacks=list(_names(embed.get("errbacks"))),
        chord=list(_names(chords)),
        body=body,
    )


def _after_mark(body: bytes, position: int) -> int:
    """Where the value after the next bracket or comma begins."""
    return skip_space(body, skip_space(body, position) + 1)


def _options(signature: Any) -> dict[str, Any]:
    match signature:
        case {"task": str(), "options": dict() as options}:
            # A header would replace the name or the callbacks of the message that the worker makes of it.
            headers = options.get("headers") or {}
            if isinstance(headers, dict) and headers.keys().isdisjoint({"task", *EMBEDDED}):
                return options
    raise RefusedError("bad_task")


def _names(signature: Any) -> Iterator[str]:
    """Of a signature or a list of them, and of all that they hold."""
    if signature is None or isinstance(signature, list):
        for each in signature or ():
            yield from _names(each)
        return
    options = _options(signature)
    match signature.get("subtask_type"), signature.get("kwargs"):
        case None, _:
            yield from {signature["task"]} - {_ACCUMULATE}
        case str() as kind, dict() as arguments if kind in _PARTS:
            yield from _names([arguments.get(name) for name in _PARTS[kind]])
        case _:
            raise RefusedError("bad_task")
    yield from _names([options.get(name) for name in _LINKS])
