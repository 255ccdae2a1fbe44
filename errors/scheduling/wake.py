"""Sends a Celery message after the commit, and shrugs when Redis is down."""

import logging
from typing import Any

from celery import Task
from django.db import transaction
from kombu.exceptions import OperationalError
from redis import RedisError

logger = logging.getLogger(__name__)


def wake(task: Task, *arguments: Any) -> None:
    """Only hurries work along: a periodic job must find the same work when the message is lost."""

    def send() -> None:
        try:
            task.apply_async(arguments)
        except (OperationalError, RedisError, OSError) as error:
            logger.warning("Redis did not take the wake-up for %s: %s", task.name, error)

    transaction.on_commit(send)
