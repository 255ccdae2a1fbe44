"""Every time limit of a send, derived from the target's timeout. Add a step here and the lease follows."""

from datetime import timedelta
from itertools import pairwise
from typing import Any

from django.conf import settings
from django.core import checks

from replay.models.targets import MAX_TIMEOUT_SECONDS

# From the claim to the start of its send. One that is not on the wire a timeout after that is never sent.
START_SECONDS = 2
RECORD_SECONDS = 2
MARGIN = 2
# How long one task claims before it hands over, and how long it then waits for PostgreSQL to take results.
CLAIMING_SECONDS = 180
OUTAGE_SECONDS = 240


def worst_case_seconds(timeout_seconds: float) -> float:
    """From claim to record."""
    return START_SECONDS + timeout_seconds + RECORD_SECONDS


def lease(timeout_seconds: float) -> timedelta:
    return timedelta(seconds=MARGIN * worst_case_seconds(timeout_seconds))


def max_task_seconds(timeout_seconds: float) -> float:
    return CLAIMING_SECONDS + worst_case_seconds(timeout_seconds) + OUTAGE_SECONDS


def broken_links(timeout_seconds: float) -> list[str]:
    """Empty when each limit is longer than the one that it must outlast."""
    worst = worst_case_seconds(timeout_seconds)
    task = [
        ("the worst case of a send", worst),
        # So that no more than one sender is finishing while another one works.
        ("a sender's time for claiming", CLAIMING_SECONDS),
        ("the longest sender task", max_task_seconds(timeout_seconds)),
        ("Celery's soft time limit", settings.CELERY_TASK_SOFT_TIME_LIMIT),
        ("Celery's hard time limit", settings.CELERY_TASK_TIME_LIMIT),
        ("the broker's visibility timeout", settings.CELERY_BROKER_TRANSPORT_OPTIONS["visibility_timeout"]),
    ]
    claim = [task[0], ("the lease", lease(timeout_seconds).total_seconds()), task[-1]]
    return [
        f"{longer} ({longer_seconds:g} s) must be longer than {shorter} ({seconds:g} s)."
        for chain in (task, claim)
        for (shorter, seconds), (longer, longer_seconds) in pairwise(chain)
        if longer_seconds <= seconds
    ]


@checks.register
def check_lease_chain(**_: Any) -> list[checks.Error]:
    hint = "Raise the longer limit, or shorten the step in replay/targets/time_limits.py."
    return [checks.Error(link, hint=hint, id="replay.E001") for link in broken_links(MAX_TIMEOUT_SECONDS)]
