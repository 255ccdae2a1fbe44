"""The worker's main process. Only it has a task's exact message, and only it hears of a killed task."""

import logging
import threading
import time
from typing import Any
from urllib.parse import quote

from celery.exceptions import NotRegistered, TimeLimitExceeded, WorkerLostError
from celery.worker import state

from errata_sdk.celery.guard import QUESTION
from errata_sdk.celery.messages import APPLIED, STOWAWAY, Message, json_body
from errata_sdk.celery.reports import Reports, context_of
from errata_sdk.celery.running import RunningTasks
from errata_sdk.worker import Chore

logger = logging.getLogger("errata_sdk")

_SEARCH_SECONDS = 2
_CALLBACKS = ("on_accepted", "on_success", "on_failure")


class Supervisor:
    """Receives Celery's signals."""

    def __init__(self, reports: Reports) -> None:
        self.reports = reports
        errata = reports.errata
        self.running = RunningTasks(errata.spool.path.parent / f"tasks-{quote(errata.service, safe='')}")
        # The one whose failure Celery is handling.
        self.failing = threading.local()
        self._searching = Chore("report the tasks of dead workers", self._report_dead_workers, 0)
        self._stopping = threading.Event()

    def start(self, sender: Any, **_: Any) -> None:
        if sender.app is self.reports.app:
            self.reports.errata.start()
            threading.Thread(target=self._search, name="errata-tasks", daemon=True).start()

    def follow(self, request: Any, **_: Any) -> None:
        if request.app is self.reports.app and request.type != QUESTION:
            _Followed(self, request)

    def fail(self, exception: BaseException, **_: Any) -> None:
        """Celery does not send this for a task that it runs again by itself."""
        followed = getattr(self.failing, "task", None)
        if followed and isinstance(exception, WorkerLostError | TimeLimitExceeded):
            self.reports.killed(followed.message(), exception)

    def discard(self, sender: Any, message: Any, name: str, **names: Any) -> None:
        """The worker has dropped a task that it does not know, as happens in the middle of a deployment."""
        if sender.app is self.reports.app:
            headers, body = message.headers, json_body(message) if "id" in message.headers else None
            dropped = Message(
                name, names["id"], headers, message.properties | message.delivery_info, body, time.time()
            )
            context = context_of(headers, self.reports.errata.service)
            self.reports.failure(
                dropped, NotRegistered(name), "maybe" if APPLIED in headers else None, context, guarded=False
            )

    def revoke(self, sender: Any, request: Any, terminated: bool, **_: Any) -> None:
        """Someone meant that, so it is no failure. But a job waits for a replay."""
        message = Message(sender.name, request.id, vars(request), {}, None, time.time())
        if sender.app is self.reports.app and message.replay_id:
            outcome = "in_doubt" if terminated or APPLIED in message.headers else "failed"
            self.reports.result(message, outcome, exception_class="celery.exceptions.TaskRevokedError")

    def stop(self, sender: Any, **_: Any) -> None:
        """A cold shutdown ends running tasks without a word."""
        if sender.app is self.reports.app:
            self._stopping.set()
            self.running.abandon()
            self._searching.run()
            self.reports.errata.close()

    def _search(self) -> None:
        while not self._stopping.is_set():
            self._searching.run_if_due()
            self._stopping.wait(_SEARCH_SECONDS)

    def _report_dead_workers(self) -> None:
        for message in self.running.of_dead_workers():
            self.reports.killed(message, WorkerLostError("The worker ended while the task ran."))


class _Followed:
    """Stands before one request's callbacks. They have no signals, and Celery overrides a subclass's."""

    __slots__ = ("_body", "_number", "_request", "_started_at", "_supervisor")

    def __init__(self, supervisor: Supervisor, request: Any) -> None:
        self._supervisor, self._request = supervisor, request
        self._body, self._started_at = json_body(request), 0.0
        self._number: int | None = None
        # Not a header, which a retry would take along. A copy, since the broker may get the original back.
        passed = request.request_dict
        passed["properties"] = {
            **passed["properties"],
            STOWAWAY: (tuple(request.message.headers), self._body),
        }
        request.on_accepted, request.on_success = self._on_accepted, self._on_success
        request.on_failure = self._on_failure

    def message(self) -> Message:
        request = self._request
        delivery = {**request.delivery_info, "reply_to": request.reply_to}
        started_at = self._started_at or time.time()
        return Message(request.type, request.id, request.message.headers, delivery, self._body, started_at)

    def _on_accepted(self, *arguments: Any) -> None:
        request, self._started_at = self._request, time.time()
        # With a late acknowledgement, the broker remembers it.
        if not request.task.acks_late:
            try:
                self._number = self._supervisor.running.add(self.message())
            except OSError as error:
                logger.error("Task %s will be LOST if this worker is killed: %s", request.id, error)
        type(request).on_accepted(request, *arguments)

    def _on_success(self, *arguments: Any, **options: Any) -> None:
        """The task's own process has seen its end. That may be a failure, which goes on to `on_failure`."""
        try:
            type(self._request).on_success(self._request, *arguments, **options)
        finally:
            self._end()

    def _on_failure(self, failure: Any, **options: Any) -> None:
        request, supervisor = self._request, self._supervisor
        # For `retry_on_worker_lost`, which makes a retry of these.
        request.request_dict[APPLIED] = "maybe"
        supervisor.failing.task = self
        try:
            type(request).on_failure(request, failure, **options)
        except Exception:
            # The result backend failed before Celery's signal.
            supervisor.fail(getattr(failure.exception, "exc", failure.exception))
            self._end()
            raise
        finally:
            supervisor.failing.task = None
        if state.should_terminate is None:
            self._end()

    def _end(self) -> None:
        for name in _CALLBACKS:
            vars(self._request).pop(name, None)
        if self._number is not None:
            try:
                self._supervisor.running.remove(self._number)
            except OSError as error:
                logger.warning("Task %s may be reported as lost: %s", self._request.id, error)
