"""A Kafka consumer that never drops a record: it is handled, or it becomes a dead letter."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer

from errata_sdk.context import CORRELATION_HEADER, Context, running
from errata_sdk.core import Errata
from errata_sdk.mappings import UNMAPPED, Mappings, unwrap
from errata_sdk.propagation import KafkaHeaders, kafka_headers
from errata_sdk.report import describe_exception

logger = logging.getLogger("errata_sdk")

_POLL_SECONDS = 0.2
_MAX_TRACE_CHARS = 8_000
_PRODUCER_DEFAULTS = {
    "enable.idempotence": True,
    "partitioner": "murmur2_random",
    # Well inside the 300 s after which the group evicts a silent consumer.
    "message.timeout.ms": 30_000,
    # A record that fitted its own topic must fit here with our headers; the broker sets the real limit.
    "message.max.bytes": 100_000_000,
}


class DeadLetterError(Exception):
    """The dead letter was not delivered. The offset is not committed, so the record will come again."""


def consume(
    handler: Callable[[Message], object],
    *,
    topics: Sequence[str],
    group: str,
    dead_letter_topic: str,
    connection: Mapping[str, Any],
    consumer_config: Mapping[str, Any] | None = None,
    producer_config: Mapping[str, Any] | None = None,
    errata: Errata | None = None,
    stop: threading.Event | None = None,
) -> None:
    """Calls `handler` for each record, under the record's correlation id, until `stop` is set."""
    if dead_letter_topic in topics:
        raise ValueError("dead_letter_topic is among the topics consumed, so a failure would loop for ever.")
    if errata:
        errata.start()
    producer = Producer({**_PRODUCER_DEFAULTS, **connection, **(producer_config or {})})
    consumer = Consumer(
        {
            "auto.offset.reset": "earliest",
            **connection,
            **(consumer_config or {}),
            "group.id": group,
            # Only offsets stored below, after the work, are ever committed.
            "enable.auto.offset.store": False,
            "enable.auto.commit": True,
        }
    )
    try:
        consumer.subscribe(list(topics))
        while not (stop and stop.is_set()):
            record = consumer.poll(_POLL_SECONDS)
            if record is None or _is_notice(record):
                continue
            headers = _read_headers(record)
            with running(Context(_correlation_id(headers or []), errata.service if errata else None)):
                try:
                    if headers is None:
                        raise ValueError(
                            "A header's name is not UTF-8, so the record's headers cannot be read."
                        )
                    handler(record)
                except Exception as error:
                    logger.exception("Sending a record of %s to %s.", record.topic(), dead_letter_topic)
                    mappings = errata.mappings() if errata else Mappings()
                    marked = _dead_letter_headers(record.topic() or "", headers or [], error, mappings)
                    _deliver(producer, dead_letter_topic, record, marked)
                    _advance(consumer, record, commit_now=True)
                else:
                    _advance(consumer, record, commit_now=False)
    finally:
        consumer.close()


def _is_notice(record: Message) -> bool:
    error = record.error()
    if error is None:
        return False
    if error.fatal():
        raise KafkaException(error)
    logger.warning("Kafka: %s", error)
    return True


def _read_headers(record: Message) -> KafkaHeaders | None:
    # After this error a second call returns a corrupt list, so the handler must never see the record.
    try:
        headers: Any = record.headers()
    except SystemError:
        return None
    return list(headers or ())


def _correlation_id(headers: KafkaHeaders) -> str | None:
    value = {name.lower(): value for name, value in headers}.get(CORRELATION_HEADER.lower())
    return value.decode("latin-1") if isinstance(value, bytes) else value


def _dead_letter_headers(
    topic: str, headers: KafkaHeaders, error: BaseException, mappings: Mappings
) -> KafkaHeaders:
    error = unwrap(error)
    described = describe_exception(error, _MAX_TRACE_CHARS)
    verdict = mappings.for_exception(error, topic)
    ours = {
        "X-Original-Topic": topic,
        "X-Exception-Class": described["exception_class"],
        "X-Exception-Message": described["message"] or described["exception_class"],
        "X-Exception-Stacktrace": described["stack_trace"],
        "X-Error-Code": None if verdict is UNMAPPED else verdict.code,
    }
    replaced = {name.lower() for name in ours}
    kept = [header for header in headers if header[0].lower() not in replaced]
    added = [(name, value.encode(errors="backslashreplace")) for name, value in ours.items() if value]
    return kafka_headers([*kept, *added])


def _deliver(producer: Producer, topic: str, record: Message, headers: KafkaHeaders) -> None:
    # `flush` also returns after a failed delivery, so only the callback proves success.
    results: list[KafkaError | None] = []
    try:
        producer.produce(
            topic,
            key=record.key(),
            value=record.value(),
            headers=headers,
            on_delivery=lambda error, _: results.append(error),
        )
    except KafkaException as error:
        results.append(error.args[0])
    producer.flush()
    if not results or results[0] is not None:
        place = f"{record.topic()}[{record.partition()}] at offset {record.offset()}"
        raise DeadLetterError(f"Cannot write the dead letter for {place} to {topic}: {results}")


def _advance(consumer: Consumer, record: Message, *, commit_now: bool) -> None:
    try:
        consumer.store_offsets(message=record)
        if commit_now:
            consumer.commit(message=record, asynchronous=False)
    except KafkaException as error:
        logger.warning("The offset was not committed, so the record may come again: %s", error)
