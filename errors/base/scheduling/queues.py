"""The Celery queues, and how many of a worker's processes each may occupy."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum


class Queue(StrEnum):
    REPLAY = "replay"
    ALERTS = "alerts"
    # Bulk work: indexing, imports, retention, erasure, forwarding.
    UPKEEP = "upkeep"


def open_queues(running: Iterable[str], *, processes: int) -> set[Queue]:
    """The queues that a worker may take from, given the queue of each task that it is running.

    Upkeep leaves two processes to the others, and upkeep and alerts together leave one to replay.
    """
    busy = Counter(running)
    allowed = {Queue.REPLAY}
    if busy[Queue.ALERTS] + busy[Queue.UPKEEP] < processes - 1:
        allowed.add(Queue.ALERTS)
        if busy[Queue.UPKEEP] < processes - 2:
            allowed.add(Queue.UPKEEP)
    return allowed
