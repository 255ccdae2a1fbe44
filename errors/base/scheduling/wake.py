"""Sends a Celery message after the commit, and only logs a warning when Redis is down."""

import json
import logging
from typing import Any

from celery import Task
from django.db import transaction
from kombu.exceptions import OperationalError
from redis import RedisError

from errors.base.scheduling.queues import Queue

HEADER = "errata_wake_up"

logger = logging.getLogger(__name__)


def wake(task: Task, *arguments: Any, queue: Queue = Queue.REPLAY) -> None:
    """Starts work sooner. A periodic job must find the same work when the message is lost.

    Nothing is sent while an equal message waits, so the queues stay short when no worker takes from them.
    """
    subject = f"{task.name}{arguments!r}"

    def send() -> None:
        try:
            with task.app.producer_or_acquire() as producer:
                if subject not in _waiting(producer, queue):
                    task.apply_async(arguments, queue=queue, headers={HEADER: subject}, producer=producer)
        except (OperationalError, RedisError, OSError) as error:
            logger.warning("Redis did not take the wake-up for %s: %s", task.name, error)

    transaction.on_commit(send)


def _waiting(producer: Any, queue: Queue) -> set[str]:
    """Read from the queue itself: a marker beside it could outlive a message that was lost."""
    with producer.channel.conn_or_acquire() as redis:
        return {json.loads(message)["headers"].get(HEADER) for message in redis.lrange(queue, 0, -1)}
