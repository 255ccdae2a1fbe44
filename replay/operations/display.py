"""An operation as people see it. Everything here is masked."""

from dataclasses import dataclass

from django.utils import timezone

from errors.base import jsontext
from errors.base.access.models import Application
from errors.base.core.text import clean
from replay.fixes import DiffLine, diff_lines
from replay.models import Attempt, Item, Job, JobState, Operation, Revision, State, Target
from replay.models.operations import DONE
from replay.operations.requests import Request, message_for, requests_of
from replay.operations.revisions import lacks_approval, last_edits
from replay.operations.rules import Rules
from replay.operations.task_facts import TaskFacts, task_facts
from replay.targets.transports import transport_of
from replay.transport.curl import as_curl
from replay.transport.exceptions import RefusedError
from replay.transport.preparing import SavedRequest
from replay.transport.target import HttpTarget

MAX_SHOWN = 100_000
MAX_ATTEMPTS = 100

_AWAITING = (State.OPEN, State.REJECTED, State.FAILED, State.NOTHING_LOST)


def body_text(body: bytes, limit: int = MAX_SHOWN) -> str:
    is_pretty = len(body) <= MAX_SHOWN and jsontext.is_json(body)
    return clean(
        jsontext.pretty(body) if is_pretty else body[: 4 * limit + 4].decode(errors="replace"), limit
    )


def body_diff(before: bytes, after: bytes) -> list[DiffLine]:
    whole = max(len(before), len(after)) * 4 + MAX_SHOWN
    return diff_lines(body_text(before, whole), body_text(after, whole))


@dataclass(frozen=True)
class Details:
    operation: Operation
    request: Request | None
    target: Target | None
    # Keys of REASONS, or empty.
    obstacle: str
    not_automatic: str
    # The job that holds it.
    job: Job | None
    # Its newest edit, if it is edited.
    edit: Revision | None
    # Newest first.
    attempts: list[Attempt]
    task: TaskFacts | None

    @property
    def is_sendable(self) -> bool:
        return self.operation.state in _AWAITING and not self.obstacle

    @property
    def goes_automatically(self) -> bool:
        return self.operation.state in (State.OPEN, State.FAILED) and not (
            self.obstacle or self.not_automatic
        )

    @property
    def edit_awaits_approval(self) -> bool:
        return self.operation.state not in DONE and lacks_approval(self.operation, self.edit, self.target)

    @property
    def job_id(self) -> int | None:
        return self.job.pk if self.job else None

    @property
    def curl(self) -> str | None:
        if (
            self.obstacle
            or self.target is None
            or self.request is None
            or len(self.request.body.shown) > MAX_SHOWN
        ):
            return None
        match transport_of(self.target), message_for(self.operation, self.request, masked=True):
            case HttpTarget() as transport, SavedRequest() as message:
                try:
                    return as_curl(transport, message)
                except RefusedError:
                    return None  # A mask in the path.
        return None


def details_of(application: Application, operation: Operation) -> Details:
    rules = Rules(application)
    target, request = rules.target_of(operation), requests_of([operation]).get(operation.pk)
    obstacle = rules.obstacle(operation, target, request)
    awaiting = operation.state in _AWAITING and not obstacle
    holders = Item.objects.filter(operation=operation, reserved=True).values("job_id")
    edit = last_edits([operation]).get(operation.pk) if operation.edited else None
    return Details(
        operation=operation,
        request=request,
        target=target,
        obstacle=obstacle,
        not_automatic=_why_not_automatic(rules, operation, target, edit) if awaiting else "",
        job=Job.objects.filter(id__in=holders).first() if operation.is_reserved else None,
        edit=edit,
        attempts=list(Attempt.objects.filter(operation=operation).order_by("-id")[:MAX_ATTEMPTS]),
        task=task_facts(request, rules.masker) if request and operation.is_task else None,
    )


def _why_not_automatic(
    rules: Rules, operation: Operation, target: Target | None, edit: Revision | None
) -> str:
    """The policy, and then whatever else keeps `jobs.automatic` from taking it."""
    reason = rules.why_not_automatic(operation, target, at=timezone.now())
    if reason or target is None:
        return reason
    if lacks_approval(operation, edit, target):
        return "edit_not_approved"
    if target.healthy is False:
        return "unhealthy"
    paused = Job.objects.filter(automatic=True, state=JobState.PAUSED, target_ids__contains=[target.pk])
    return "job_paused" if paused.exists() else ""
