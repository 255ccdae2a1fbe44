"""The consumer process: keeps one reader for each enabled source, as admins add and change them."""

import logging
import threading

from django.db import Error, connection

from replay.deadletters.models import DeadLetterSource
from replay.deadletters.reader import Reader

REFRESH_SECONDS = 1
STOP_SECONDS = 10

logger = logging.getLogger(__name__)


def consume(stopping: threading.Event) -> None:
    readers: dict[int, Reader] = {}
    while not stopping.is_set():
        try:
            _follow(readers, {source.pk: source for source in DeadLetterSource.objects.filter(enabled=True)})
        except Error as error:
            logger.warning("The consumer cannot reach PostgreSQL: %s", error)
            connection.close()
        stopping.wait(REFRESH_SECONDS)
    _follow(readers, {})
    for reader in readers.values():
        reader.join(STOP_SECONDS)


def _follow(readers: dict[int, Reader], sources: dict[int, DeadLetterSource]) -> None:
    for source_id, reader in list(readers.items()):
        if not reader.is_alive():
            del readers[source_id]
        elif source_id not in sources or _settings(sources[source_id]) != _settings(reader.source):
            reader.stopping.set()
    for source_id in sources.keys() - readers.keys():
        readers[source_id] = Reader(sources[source_id])
        readers[source_id].start()


def _settings(source: DeadLetterSource) -> tuple[object, ...]:
    return source.service_name, source.topics, source.origin_topic, source.group_id, source.sealed_connection
