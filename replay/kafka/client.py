"""librdkafka's producer, made awaitable."""

import asyncio
import logging
import syslog
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from replay.kafka.headers import Header

_POLL_SECONDS = 0.001
_PRECISE_CAUSES = (KafkaError._AUTHENTICATION, KafkaError._SSL, KafkaError._RESOLVE)

logger = logging.getLogger(__name__)


class Client:
    """Raises KafkaException if it cannot be set up. Once `broken`, it must be replaced."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.broken = False
        # Shared with the callback, which must not hold `self`: the cycle would keep connections open.
        causes: list[KafkaError] = []
        self._causes = causes

        def remember(error: KafkaError) -> None:
            if error.code() in _PRECISE_CAUSES or (error.code() == KafkaError._TRANSPORT and not causes):
                causes[:] = [error]

        # Failures are told through results. The client's own log would repeat one 20 times a second.
        self._producer = Producer({**config, "error_cb": remember, "log_level": syslog.LOG_CRIT})
        self._reports: set[asyncio.Future[Message]] = set()
        self._polling: asyncio.Task[None] | None = None

    async def look_up(self, topic: str | None, timeout_seconds: float) -> KafkaError | None:
        """Asks a broker about the topic, or about the cluster. Returns the obstacle, if any."""
        try:
            metadata = await asyncio.to_thread(self._producer.list_topics, topic, timeout_seconds)
        except KafkaException as failure:
            # The exception says only that no broker answered. Why comes through the callback.
            self._poll()
            return self._causes[0] if self._causes else failure.args[0]
        self._causes.clear()
        return metadata.topics[topic].error if topic else None

    def produce(
        self, topic: str, *, key: bytes | None, value: bytes | None, headers: list[Header]
    ) -> asyncio.Future[Message]:
        """The delivery report to come. If this raises, the record was not queued."""
        report: asyncio.Future[Message] = asyncio.get_running_loop().create_future()

        def on_delivery(error: KafkaError | None, message: Message) -> None:
            # The client remembers a denied topic, and would go on refusing it after access is granted.
            self.broken |= error is not None and error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED
            if not report.done():
                report.set_result(message)

        try:
            self._producer.produce(topic, value, key, headers=[*headers], on_delivery=on_delivery)
        except KafkaException as failure:
            self.broken |= failure.args[0].code() == KafkaError._FATAL
            raise
        self._reports.add(report)
        report.add_done_callback(self._reports.discard)
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll_for_reports())
        return report

    def discard_queued(self) -> None:
        """Nothing is flushed: what is still queued has been reported as unknown and must not leave late."""
        self._producer.purge(blocking=False)
        self._poll()

    async def _poll_for_reports(self) -> None:
        while self._reports:
            await asyncio.sleep(_POLL_SECONDS)
            self._poll()

    def _poll(self) -> None:
        try:
            self._producer.poll(0)
        except KafkaException:
            logger.exception("The Kafka producer failed and will be replaced")
            self.broken = True
