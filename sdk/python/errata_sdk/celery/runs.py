"""One run of a task, in the process that runs it."""

import sys
from contextvars import ContextVar
from typing import Any

from celery.exceptions import SoftTimeLimitExceeded
from kombu.exceptions import EncodeError, OperationalError

from errata_sdk.celery.messages import APPLIED, METHOD, STOWAWAY, Message, text_header
from errata_sdk.celery.reports import Reports, context_of
from errata_sdk.context import current
from errata_sdk.headers import KEY_HEADER
from errata_sdk.report import Request
from errata_sdk.work import Applied, Work

# A time limit strikes anywhere. The other two come after the task has returned, from sending its result on.
_CUT_SHORT = (SoftTimeLimitExceeded, EncodeError, OperationalError)
_MAX_CAUSES = 10
_RESULT_TABLES = frozenset(
    {
        *("celery_taskmeta", "celery_tasksetmeta"),
        *(f"django_celery_results_{name}" for name in ("taskresult", "groupresult", "chordcounter")),
    }
)

current_run: ContextVar["Run | None"] = ContextVar("errata_run", default=None)


class Run:
    __slots__ = ("_tokens", "context", "is_handed_on", "is_reported", "reports", "request", "task", "work")

    def __init__(self, reports: Reports, task: Any, request: Any, ignored_tables: frozenset[str]) -> None:
        self.reports = reports
        self.task = task
        self.request = request
        self.work = Work(ignored_tables, self._seed)
        self.context = context_of(vars(request), reports.errata.service, self.work)
        # It has sent its own retry or replacement.
        self.is_handed_on = self.is_reported = False
        self._tokens = current.set(self.context), current_run.set(self)

    @property
    def key(self) -> str:
        return text_header(vars(self.request), KEY_HEADER) or str(self.request.id)

    @property
    def may_have_run(self) -> bool:
        """An earlier try may have done work, or the broker has already given this message to a worker."""
        return bool(self.request.delivery_info.get("redelivered")) or APPLIED in vars(self.request)

    def applied(self, error: BaseException | None) -> Applied | None:
        seen = self.work.applied()
        return "maybe" if seen != "yes" and (self.may_have_run or _was_cut_short(error)) else seen

    def fail(self, error: BaseException) -> None:
        if not self.is_reported:
            self.is_reported = True
            is_guarded = self.work.is_wholly_guarded and APPLIED not in vars(self.request)
            self.reports.failure(
                self._message(), error, self.applied(error), self.context, guarded=is_guarded
            )

    def succeed(self) -> None:
        errata = self.reports.errata
        if self.context.replay:
            self.reports.result(self._message(), "succeeded")
            return
        errata.count(METHOD, self.task.name)
        if self.may_have_run:
            # That run may have been reported, and this closes its operation.
            errata.report_success(self._as_request())

    def leave(self) -> None:
        current.reset(self._tokens[0])
        current_run.reset(self._tokens[1])
        self.work.end()
        del self._tokens

    def _seed(self) -> str:
        """From the task's id, which its retries and replays keep."""
        request = Request(context_of({}, ""), METHOD, self.task.name, {KEY_HEADER: self.request.id})
        return self.reports.errata.seed(request)

    def _as_request(self) -> Request:
        return Request(self.context, METHOD, self.task.name, {KEY_HEADER: self.key}, self.task.name)

    def _message(self) -> Message:
        request = self.request
        names, body = request.properties[STOWAWAY]
        headers = {name: vars(request)[name] for name in names}
        delivery = {**request.delivery_info, "reply_to": request.reply_to}
        return Message(self.task.name, request.id, headers, delivery, body, self.work.started_at)


def _was_cut_short(error: BaseException | None) -> bool:
    for _ in range(_MAX_CAUSES):
        if error is None or isinstance(error, _CUT_SHORT):
            break
        error = error.__cause__ or error.__context__
    return isinstance(error, _CUT_SHORT)


class Runs:
    """Receives Celery's signals. An eager task has no message, and is a part of whatever called it."""

    def __init__(self, reports: Reports) -> None:
        self._reports = reports
        self._ignored_tables = reports.errata.ignored_tables | _RESULT_TABLES

    def watch_django(self, **_: Any) -> None:
        if (conf := sys.modules.get("django.conf")) and conf.settings.configured:
            from errata_sdk import django_writes

            django_writes.watch()
            self._ignored_tables |= django_writes.bookkeeping_tables()

    def begin(self, task: Any, **_: Any) -> None:
        request = task.request
        if STOWAWAY in (request.properties or ()) and task.app is self._reports.app:
            Run(self._reports, task, request, self._ignored_tables)

    def fail(self, task_id: str, exception: BaseException, **_: Any) -> None:
        if run := self._run_of(task_id):
            # Celery gives a stand-in for an exception that cannot be pickled.
            run.fail(sys.exception() or exception)

    def end(self, task_id: str, state: str | None, retval: Any, **_: Any) -> None:
        if not (run := self._run_of(task_id)):
            return
        try:
            if state == "SUCCESS" or (state == "IGNORED" and not run.is_handed_on):
                run.succeed()
            elif state == "REJECTED" and not retval.requeue:
                run.fail(retval)
            elif state is None and isinstance(error := sys.exception(), Exception) and not run.is_handed_on:
                # The result backend failed as it stored a failure, so Celery sent no signal of that.
                run.fail(error)
        finally:
            run.leave()

    def close(self, **_: Any) -> None:
        """A pool's process ends without `atexit`."""
        self._reports.errata.close()

    def _run_of(self, task_id: str) -> Run | None:
        run = current_run.get()
        return run if run and run.request.id == task_id and run.reports is self._reports else None
