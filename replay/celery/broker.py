"""Publishes tasks. The broker's acknowledgement only queues one: its result comes from the worker's SDK."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

import amqp.exceptions
import kombu
import redis

from replay.celery.config import CeleryTarget
from replay.celery.messages import JSON, Publication, SavedTask, publication_of
from replay.transport.exceptions import RefusedError, gettext_noop
from replay.transport.outcomes import Health, Outcome, Result, failure_kind

_PERSISTENT = 2
_DENIED = (
    *(amqp.exceptions.AccessRefused, amqp.exceptions.NotAllowed),
    *(redis.AuthenticationError, redis.exceptions.NoPermissionError),
)
_FAILURES = (OSError, amqp.exceptions.AMQPError, amqp.exceptions.MessageNacked, redis.RedisError)
_HEALTH = {
    "": gettext_noop("A broker answered."),
    "broker_denied": gettext_noop("The broker refuses the user, the password or the virtual host."),
    "tls": gettext_noop("The TLS handshake failed."),
}
_UNREACHABLE = gettext_noop("The broker could not be reached.")


class _Link:
    """One connection with a thread of its own, since kombu blocks. Nothing in it retries."""

    def __init__(self, target: CeleryTarget) -> None:
        self._target = target
        self._connection = kombu.Connection(**target.connection_options())
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="broker")

    async def connect(self) -> None:
        await self._run(self._connect)

    async def find_queue(self, queue: str) -> None:
        """A round trip, so that a connection that has died puts no task in doubt. It creates nothing."""
        channel: Any = self._connection.default_channel
        await self._run(channel.queue_declare, queue, passive=self._target.is_amqp)

    async def publish(self, publication: Publication) -> None:
        """Straight to the queue. Its exchange might copy it to other queues, where it has not failed."""
        await self._run(
            kombu.Producer(self._connection.default_channel, auto_declare=False).publish,
            publication.body,
            routing_key=publication.queue,
            headers=publication.headers,
            content_type=JSON,
            content_encoding="utf-8",
            delivery_mode=_PERSISTENT,
            confirm_timeout=self._target.timeout_seconds,
            **publication.properties,
        )

    def close(self) -> None:
        self._thread.submit(self._release)
        self._thread.shutdown(wait=False)

    def _connect(self) -> object:
        """Opening the channel blocks too, so it must not be left to the event loop."""
        return self._connection.ensure_connection(
            max_retries=0, reraise_as_library_errors=False
        ).default_channel

    def _release(self) -> None:
        with suppress(*_FAILURES):
            self._connection.release()
        self._connection.collect()

    async def _run(self, call: Callable[..., object], *arguments: Any, **options: Any) -> None:
        await asyncio.wrap_future(self._thread.submit(call, *arguments, **options))


class CelerySender:
    """Used like HttpSender: in one event loop, with the caller limiting concurrency."""

    def __init__(self, target: CeleryTarget) -> None:
        self._target = target
        self._link: _Link | None = None
        self._turn = asyncio.Lock()

    async def close(self) -> None:
        if self._link is not None:
            self._link.close()
        self._link = None

    async def send(self, task: SavedTask, *, start_by: float = math.inf) -> Result:
        """Nothing is published once `time.monotonic()` is past `start_by`."""
        try:
            return await self.publish(publication_of(self._target, task), start_by=start_by)
        except RefusedError as refusal:
            return Result(outcome=Outcome.REJECTED, kind=refusal.reason, sent=False)

    async def publish(self, publication: Publication, *, start_by: float = math.inf) -> Result:
        started, sent = time.monotonic(), False
        result = Result(outcome=Outcome.RETRY, kind="too_late", sent=False)
        try:
            async with asyncio.timeout(self._target.timeout_seconds), self._turn:
                # Put back only if all goes well.
                link, self._link = self._link or _Link(self._target), None
                try:
                    await link.connect()
                    await link.find_queue(publication.queue)
                    if sent := time.monotonic() <= start_by:
                        await link.publish(publication)
                        result = Result(outcome=Outcome.QUEUED)
                except BaseException:
                    link.close()
                    raise
                self._link = link
        except _FAILURES as error:
            result = _failed(error, sent=sent)
        return replace(result, duration_seconds=time.monotonic() - started)


def _failed(error: BaseException, *, sent: bool) -> Result:
    if isinstance(error, _DENIED):
        return Result(outcome=Outcome.UNAUTHORIZED, kind="broker_denied", sent=sent)
    if isinstance(error, amqp.exceptions.NotFound) or str(error).count("WRONGTYPE"):
        return Result(outcome=Outcome.REJECTED, kind="unknown_queue")
    if isinstance(error, amqp.exceptions.MessageNacked | redis.ResponseError):
        return Result(outcome=Outcome.RETRY, kind="broker_refused", sent=sent)
    if sent:
        is_slow = isinstance(error, TimeoutError | redis.TimeoutError)
        return Result(outcome=Outcome.UNKNOWN, kind="timeout" if is_slow else "connection_lost")
    # The Redis client wraps the socket's error.
    cause = error if isinstance(error, OSError) else error.__context__
    kind = failure_kind(cause) if isinstance(cause, OSError) else "unreachable"
    return Result(outcome=Outcome.RETRY, kind=kind, sent=False)


async def probe(target: CeleryTarget) -> Health:
    started, link, kind = time.monotonic(), _Link(target), ""
    try:
        await asyncio.wait_for(link.connect(), target.timeout_seconds)
    except _FAILURES as error:
        kind = _failed(error, sent=False).kind
    finally:
        link.close()
    detail = _HEALTH.get(kind, _UNREACHABLE)
    return Health(ok=not kind, detail=detail, kind=kind, duration_seconds=time.monotonic() - started)
