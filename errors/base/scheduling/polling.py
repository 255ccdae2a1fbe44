"""Makes a worker poll only the queues that have room. One pool then does the job of one for each queue."""

from celery.worker.state import reserved_requests
from django.conf import settings
from kombu.utils.scheduling import round_robin_cycle

from errors.base.scheduling.queues import open_queues


class OpenQueues(round_robin_cycle):
    def consume(self, n: int) -> list[str]:  # type: ignore[override]  # The stubs say Iterator.
        running = (request.delivery_info["routing_key"] for request in reserved_requests)
        allowed = open_queues(running, processes=settings.WORKER_PROCESSES)
        return [queue for queue in super().consume(n) if queue in allowed]


TRANSPORT_OPTIONS = {
    "queue_order_strategy": f"{__name__}:{OpenQueues.__name__}",
    # A queue that has room again is noticed when the poll in progress ends.
    "polling_interval": 0.1,
}
