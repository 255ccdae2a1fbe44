import mmap
import time
from collections.abc import Callable
from typing import Any

from celery import shared_task, signals

from errors.base.access.models import Application
from errors.base.scheduling.queues import Queue
from errors.base.scheduling.tasks import periodic
from replay.asking.settling import ask_due, take_workers_answers
from replay.delivery.sender import run_sender
from replay.delivery.sharing import needs_another_sender
from replay.delivery.sweeping import expire_leases, follow_clock
from replay.delivery.task_results import record_waiting_task_results
from replay.jobs.automatic import run_automatic
from replay.jobs.preparing import prepare_waiting
from replay.jobs.previews import has_unattended_previews
from replay.jobs.reserving import tend_jobs
from replay.operations.folding import fold_some
from replay.operations.review import match_successes, review_withheld
from replay.operations.upgrading import upgrade_some
from replay.pausing import notice_restore
from replay.retention import expire_previews
from replay.successes.storing import expire_successes
from replay.transactions.consistency import check_consistency
from replay.worker_leases import drop_old_leases, wake_preparer, wake_sender

# Short, because a job that has just started may be waiting for the process.
SLICE_SECONDS = 0.5

# Mapped before the worker forks. Only its main process hears that it is to stop, and the others read it here.
_stop_flag = mmap.mmap(-1, 1)


@signals.worker_shutting_down.connect
def _raise_stop_flag(**_: Any) -> None:
    _stop_flag[0] = 1


def _stopping() -> bool:
    return bool(_stop_flag[0])


@shared_task
def send(passes: int = 0) -> None:
    if needs_another_sender():
        run_sender(stopping=_stopping, hand_over=_find_sender, passes=passes)


@shared_task
def prepare() -> None:
    prepare_waiting(stopping=_stopping)


def _find_sender() -> None:
    if needs_another_sender():
        wake_sender()


@periodic(seconds=1, queue=Queue.REPLAY)
def sweep() -> None:
    """Finds what a dead worker or a lost message left behind."""
    notice_restore()
    follow_clock()
    record_waiting_task_results()
    expire_leases()
    _find_sender()
    if has_unattended_previews():
        wake_preparer()


@periodic(seconds=1, queue=Queue.REPLAY)
def fold() -> bool:
    return _for_a_while(fold_some)


@periodic(seconds=1, queue=Queue.REPLAY)
def match_new_successes() -> bool:
    return _for_a_while(match_successes)


@periodic(seconds=10)
def release_withheld() -> bool:
    return _for_a_while(review_withheld)


@periodic(seconds=10)
def ask_services() -> bool:
    return ask_due()


@periodic(seconds=2)
def settle_by_workers_answers() -> bool:
    return _for_a_while(take_workers_answers)


@periodic(seconds=60)
def drop_old_successes() -> bool:
    return _for_a_while(expire_successes)


@periodic(seconds=600)
def upgrade_operations() -> bool:
    return _for_a_while(upgrade_some)


@periodic(seconds=1, queue=Queue.REPLAY)
def reserve_and_release() -> bool:
    return _for_a_while(tend_jobs)


@periodic(seconds=5, queue=Queue.REPLAY)
def replay_automatically() -> None:
    run_automatic()


@periodic(seconds=600)
def drop_old_previews() -> bool:
    return _for_a_while(expire_previews)


@periodic(seconds=3600)
def drop_old_worker_leases() -> None:
    drop_old_leases()


@periodic(seconds=300)
def check_replay_consistency() -> None:
    for application in Application.objects.all():
        check_consistency(application)


def _for_a_while(batch: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + SLICE_SECONDS
    while batch():
        if time.monotonic() > deadline:
            return True
    return False
