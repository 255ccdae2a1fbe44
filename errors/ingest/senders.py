"""A short-lived cache of keys and their rules, so that a request needs no query of its own."""

import asyncio
from typing import NamedTuple

from errors.base.access.actors import Actor
from errors.base.access.keys import key_actor
from errors.base.web.threads import in_thread
from errors.ingest.rules import Rules

# A revoked key, a new masking rule or a new release takes effect within this time.
REMEMBER_SECONDS = 0.5


class Sender(NamedTuple):
    actor: Actor
    rules: Rules


_recent: dict[str, asyncio.Task[Sender]] = {}


def load_sender(token: str) -> Sender:
    actor = key_actor(token)
    return Sender(actor, Rules(actor.application))


async def sender_with(token: str) -> Sender:
    lookup = _recent.get(token)
    if lookup is None:
        lookup = _recent[token] = asyncio.create_task(in_thread(lambda: load_sender(token)))
        lookup.add_done_callback(lambda done: _forget_later(token, done))
    return lookup.result() if lookup.done() else await asyncio.shield(lookup)


def _forget_later(token: str, lookup: asyncio.Task[Sender]) -> None:
    failed = lookup.cancelled() or lookup.exception()
    lookup.get_loop().call_later(0 if failed else REMEMBER_SECONDS, _recent.pop, token)
