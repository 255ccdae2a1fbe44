"""Reports a Celery application's failed tasks, and the results of those that the portal sends again."""

from typing import Any

from celery import signals

from errata_sdk.celery.guard import answer_questions, once
from errata_sdk.celery.publishing import stamp
from errata_sdk.celery.reports import Reports
from errata_sdk.celery.runs import Runs
from errata_sdk.celery.supervisor import Supervisor
from errata_sdk.core import Errata

__all__ = ["install", "once"]


def install(app: Any, errata: Errata | None = None) -> None:
    """Call it where the application is made, so that it runs in the workers and in all that start tasks."""
    if "errata" in vars(app):
        return
    app.errata = errata = errata or Errata()
    reports = Reports(app, errata)
    runs, supervisor = Runs(reports), Supervisor(reports)
    answer_questions(app, reports)
    signals.before_task_publish.connect(stamp, dispatch_uid="errata")
    receivers: list[tuple[Any, Any]] = [
        (signals.task_prerun, runs.begin),
        (signals.task_failure, runs.fail),
        (signals.task_postrun, runs.end),
        (signals.worker_init, runs.watch_django),
        (signals.worker_process_shutdown, runs.close),
        (signals.worker_ready, supervisor.start),
        (signals.task_received, supervisor.follow),
        (signals.task_failure, supervisor.fail),
        (signals.task_unknown, supervisor.discard),
        (signals.task_revoked, supervisor.revoke),
        (signals.worker_shutdown, supervisor.stop),
    ]
    for signal, receiver in receivers:
        # Otherwise Celery looks for a signal's receivers anew for each task.
        signal.use_caching = True
        # Without an id, Celery takes two applications' receivers for one.
        signal.connect(receiver, weak=False, dispatch_uid=f"errata {id(app)} {receiver.__qualname__}")
