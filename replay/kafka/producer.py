"""Re-drives dead letters. Delivered means that the broker acknowledged the record, not that it was read."""

import asyncio
import math
import time
from dataclasses import replace
from typing import Self

import msgspec
from confluent_kafka import KafkaError, KafkaException, Message

from replay.kafka.client import Client
from replay.kafka.config import KafkaTarget
from replay.kafka.failures import failed
from replay.kafka.redrive import SavedRecord, redrive_headers
from replay.transport.exceptions import RefusedError, gettext_noop
from replay.transport.outcomes import Health, Outcome, Result

_FRESH_SECONDS = 1.0
# The look-up's share of the deadline. The client's own timeout takes half, and the rest is slack.
_LOOK_UP_SHARE = 0.3


class KafkaSender:
    """Used like HttpSender: in one event loop, with the caller limiting concurrency."""

    def __init__(self, target: KafkaTarget) -> None:
        self._target = target
        self._client: Client | None = None
        self._look_ups: dict[str, tuple[float, asyncio.Task[KafkaError | None]]] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if self._client is not None:
            self._client.discard_queued()
        self._client = None

    async def send(self, record: SavedRecord, *, start_by: float = math.inf) -> Result:
        """Every failure is a Result. Nothing is queued once `time.monotonic()` is past `start_by`."""
        started = time.monotonic()
        try:
            result = await self._send(record, start_by, deadline=started + self._target.timeout_seconds)
        except RefusedError as refusal:
            result = Result(outcome=Outcome.REJECTED, kind=refusal.reason, sent=False)
        except KafkaException as failure:
            result = failed(failure.args[0], sent=False)
        except BufferError:
            result = failed(KafkaError(KafkaError._QUEUE_FULL), sent=False)
        if result.outcome is Outcome.UNKNOWN:
            self._look_ups.clear()
        return replace(result, duration_seconds=time.monotonic() - started)

    async def _send(self, record: SavedRecord, start_by: float, *, deadline: float) -> Result:
        topic = record.envelope.topic
        self._target.check_topic(topic)
        headers = redrive_headers(record)
        if self._client is None or self._client.broken:
            self._client = Client(self._target.producer_config())
            self._look_ups.clear()
        client = self._client
        if (obstacle := await self._look_up(client, topic)) is not None:
            return failed(obstacle, sent=False)
        if time.monotonic() > min(start_by, deadline):
            return Result(outcome=Outcome.RETRY, kind="too_late", sent=False)
        report = client.produce(topic, key=record.envelope.key, value=record.value, headers=headers)
        try:
            return _reported(await asyncio.wait_for(report, deadline - time.monotonic()))
        except TimeoutError:
            return failed(KafkaError(KafkaError._MSG_TIMED_OUT), sent=True)

    async def _look_up(self, client: Client, topic: str) -> KafkaError | None:
        # A queued record that times out may have been written. Asking first keeps an outage from putting
        # every record in doubt. Sends share a recent or running look-up.
        asked_at, task = self._look_ups.get(topic, (0.0, None))
        if task is None or (task.done() and time.monotonic() - asked_at > _FRESH_SECONDS):
            task = asyncio.create_task(client.look_up(topic, self._target.timeout_seconds * _LOOK_UP_SHARE))
            self._look_ups[topic] = (time.monotonic(), task)
        return await asyncio.shield(task)


def _reported(message: Message) -> Result:
    if (error := message.error()) is not None:
        return failed(error, sent=True)
    place = {"topic": message.topic(), "partition": message.partition(), "offset": message.offset()}
    return Result(
        outcome=Outcome.DELIVERED, answer=msgspec.json.encode(place), answer_content_type="application/json"
    )


async def probe(target: KafkaTarget) -> Health:
    """Asks a broker about the cluster. It names no topic, since asking about one may create it."""
    started = time.monotonic()
    try:
        error = await Client(target.producer_config()).look_up(None, target.timeout_seconds * _LOOK_UP_SHARE)
    except KafkaException as failure:
        error = failure.args[0]
    return Health(
        ok=error is None,
        detail=gettext_noop("A broker answered.") if error is None else error.str(),
        kind="" if error is None else failed(error, sent=False).kind,
        duration_seconds=time.monotonic() - started,
    )
