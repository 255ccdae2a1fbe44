"""Tells an outside monitor that Errata is alive. Its silence is the alarm that Errata cannot raise itself."""

from django.conf import settings

from errors.base.core.outbound import get
from errors.base.scheduling.health import background_health


class HeartbeatRefusedError(Exception):
    pass


def send_heartbeat() -> None:
    """Call it from a periodic job, which runs only while PostgreSQL, Redis, a scheduler and a worker do."""
    # This job's queue may move while another one stands still.
    if settings.HEARTBEAT_URL and not background_health().worker_stalled:
        answer = get(settings.HEARTBEAT_URL)
        if not answer.ok:
            raise HeartbeatRefusedError(f"ERRATA_HEARTBEAT_URL answered {answer.status}.")
