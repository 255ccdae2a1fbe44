"""Reads one source. An offset is stored only after its commit, so a crash repeats and never skips."""

import logging
import syslog
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from typing import TypeVar, cast

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition
from django.db import Error, connection, transaction
from django.db.models.functions import Now
from django.utils import timezone

from errors.base.access.models import Application
from errors.base.core.text import clean
from errors.ingest.batches import Batch
from errors.ingest.crashes import guarded
from errors.ingest.intake import Arrival
from errors.ingest.isolating import store_usable
from errors.ingest.rules import Rules
from errors.logs.models import Source
from replay.deadletters.kinds import DEAD_LETTER, Consumed, pack
from replay.deadletters.models import DeadLetterSource
from replay.kafka.headers import Header

BATCH_RECORDS = 2500
BATCH_BYTES = 8 * 1024**2
RECORDS_PER_POLL = 20
POLL_SECONDS = 0.5
CHECK_SECONDS = 5
RETRY_SECONDS = 1
TUNING = {
    # How long the partitions of a killed consumer wait for the next one.
    "session.timeout.ms": 6000,
    "heartbeat.interval.ms": 1500,
    "auto.commit.interval.ms": 1000,
    "queued.max.messages.kbytes": 16 * 1024,
    "fetch.queue.backoff.ms": 50,
    # A topic that does not exist yet is found within this time.
    "topic.metadata.refresh.interval.ms": 30_000,
    # Failures are shown on the source. The client's own log would repeat one many times a second.
    "log_level": syslog.LOG_CRIT,
}

Result = TypeVar("Result")

logger = logging.getLogger(__name__)


class _Stopped(Exception):  # noqa: N818
    pass


class Reader(threading.Thread):
    def __init__(self, source: DeadLetterSource) -> None:
        super().__init__(name=f"source {source.pk}", daemon=True)
        self.source = source
        self.stopping = threading.Event()
        self._row = DeadLetterSource.objects.filter(pk=source.pk)
        self._connection_error = self._read_error = self._reported = ""

    def run(self) -> None:
        try:
            config = self.source.connection.consumer_config(self.source.group_id)
            with closing(Consumer(config | TUNING | {"error_cb": self._on_error})) as consumer:
                consumer.subscribe(self.source.topics, on_assign=self._on_assign)
                self._read(consumer)
        except _Stopped:
            pass
        except KafkaException as failure:
            self._report(failure.args[0].str())
            self.stopping.wait(CHECK_SECONDS)
        except Exception as error:
            logger.exception("Reading the dead letters of %s failed", self.source)
            self._report(f"Errata failed ({type(error).__name__}). The consumer's log has the details.")
            self.stopping.wait(CHECK_SECONDS)
        finally:
            connection.close()

    def _read(self, consumer: Consumer) -> None:
        """The next batch is taken and masked in a second thread while PostgreSQL writes this one."""
        next_check = 0.0
        with ThreadPoolExecutor(1, "take") as thread:
            coming = thread.submit(self._next_batch, consumer, self._rules())
            while True:
                batch, offsets = coming.result()
                if time.monotonic() >= next_check:
                    self._report(self._obstacle(consumer) or self._read_error)
                    next_check = time.monotonic() + CHECK_SECONDS
                coming = thread.submit(self._next_batch, consumer, self._rules())
                if offsets:
                    self._patiently(partial(self._store, batch))
                    # A partition that has gone to another consumer is read again there, and deduplicated.
                    with suppress(KafkaException):
                        consumer.store_offsets(offsets=offsets)

    def _rules(self) -> Rules:
        return self._patiently(lambda: Rules(Application.objects.get(pk=self.source.application_id)))

    def _next_batch(self, consumer: Consumer, rules: Rules) -> tuple[Batch, list[TopicPartition]]:
        records, offsets = self._take(consumer)
        with guarded(DEAD_LETTER, records, rules) as kind:
            return Batch(records, kind, Arrival(rules, Source.KAFKA, timezone.now())), offsets

    def _take(self, consumer: Consumer) -> tuple[list[bytes], list[TopicPartition]]:
        records: list[bytes] = []
        next_offsets: dict[tuple[str, int], int] = {}
        size = 0
        while len(records) < BATCH_RECORDS and size < BATCH_BYTES:
            messages = consumer.consume(RECORDS_PER_POLL, 0 if records else POLL_SECONDS)
            for message in messages:
                if error := message.error():
                    if error.fatal():
                        raise KafkaException(error)
                    self._read_error = error.str()
                    continue
                self._read_error = ""
                consumed = self._consumed(message)
                records.append(pack(consumed))
                size += len(records[-1])
                next_offsets[consumed.topic, consumed.partition] = consumed.offset + 1
            if len(messages) < RECORDS_PER_POLL:
                break
        return records, [TopicPartition(*place, offset) for place, offset in next_offsets.items()]

    def _consumed(self, message: Message) -> Consumed:
        return Consumed(
            service_name=self.source.service_name,
            origin_topic=self.source.origin_topic,
            topic=message.topic() or "",
            partition=message.partition() or 0,
            offset=message.offset() or 0,
            timestamp=message.timestamp()[1],
            key=message.key(),
            value=message.value(),
            headers=read_headers(message),
        )

    @transaction.atomic
    def _store(self, batch: Batch) -> None:
        store_usable([batch])
        self._row.update(last_record_at=Now())

    def _patiently(self, work: Callable[[], Result]) -> Result:
        """Waits out an outage of PostgreSQL. After _Stopped, the batches in hand will be read again."""
        while not self.stopping.is_set():
            try:
                return work()
            except Error as error:
                logger.warning(
                    "Dead letters of %s wait for PostgreSQL: %s", self.source, type(error).__name__
                )
                connection.close()
                self._report(f"The records could not be stored ({type(error).__name__}). Trying again.")
                self.stopping.wait(RETRY_SECONDS)
        raise _Stopped

    def _obstacle(self, consumer: Consumer) -> str:
        """A quiet topic and an unreachable broker look the same until a broker is asked."""
        try:
            for topic in self.source.topics:
                if error := consumer.list_topics(topic, CHECK_SECONDS / 2).topics[topic].error:
                    return f"{topic}: {error.str()}"
        except KafkaException as failure:
            return self._connection_error or str(failure.args[0].str())
        self._connection_error = ""
        return ""

    def _report(self, error: str) -> None:
        if error and error != self._reported:
            logger.warning("The dead letters of %s cannot be read: %s", self.source, error)
        self._reported = error
        try:
            self._row.update(checked_at=Now(), last_error=clean(error, 1000))
        except Error:
            connection.close()

    def _on_error(self, error: KafkaError) -> None:
        # "All brokers are down" follows every precise cause, and would hide it.
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._connection_error = error.str()

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._read_error = ""


def read_headers(message: Message) -> tuple[Header, ...] | None:
    """None if a header's name is not UTF-8.

    Call it once per message: after a failure the client returns a corrupt list, which can crash the process.
    """
    try:
        return tuple(cast("list[Header] | None", message.headers()) or ())
    except (SystemError, UnicodeDecodeError):
        return None
