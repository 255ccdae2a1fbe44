"""Replay's series for Prometheus."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client.metrics_core import Metric

from errors.base.access.models import Application
from errors.reporting.prometheus.families import counter, gauge
from replay.models import AttemptOutcome, Pause
from replay.overview import overview


def replay(application: Application) -> Iterator[Metric]:
    now = overview(application)
    unended = (AttemptOutcome.SENDING, AttemptOutcome.QUEUED)
    endings = {outcome: 0 for outcome in AttemptOutcome.values if outcome not in unended}
    yield counter(
        application, "errata_replay_attempts", "Sends, by outcome.", endings | now.outcomes, "outcome"
    )
    paused = dict.fromkeys(Pause.values, 0) | Counter(job.pause for job in now.paused_jobs)
    yield gauge(application, "errata_replay_paused_jobs", "Paused jobs, by reason.", paused, "reason")
    for name, meaning, value in [
        ("errata_replay_running_jobs", "Running jobs.", len(now.running_jobs)),
        ("errata_unrecovered_operations", "Replayable operations that are not settled.", now.unrecovered),
        ("errata_in_doubt_operations", "Operations that may or may not have been applied.", now.in_doubt),
        ("errata_held_operations", "Unsettled operations whose logs have expired.", now.held),
        (
            "errata_replay_oldest_due_seconds",
            "How long due work has not moved.",
            now.oldest_due.total_seconds(),
        ),
        (
            "errata_replay_audit_findings",
            "Consistency checks that failed in the last run.",
            len(now.findings),
        ),
    ]:
        yield gauge(application, name, meaning, value)
