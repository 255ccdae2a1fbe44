"""An operation as people see it. Everything here is masked."""

from dataclasses import dataclass

from django.utils import timezone

from errors import jsontext
from errors.access.models import Application
from errors.core.text import clean
from replay.fixes import DiffLine, diff_lines
from replay.models import Attempt, Item, Operation, State, Target
from replay.operations.requests import Request, message_for, requests_of
from replay.operations.rules import Rules
from replay.targets.transports import transport_of
from replay.transport.curl import as_curl
from replay.transport.exceptions import RefusedError
from replay.transport.request import SavedRequest
from replay.transport.target import HttpTarget

LONGEST_SHOWN = 100_000
MOST_ATTEMPTS = 100

_AWAITING = (State.OPEN, State.REJECTED, State.FAILED)


def body_text(body: bytes, limit: int = LONGEST_SHOWN) -> str:
    is_pretty = len(body) <= LONGEST_SHOWN and jsontext.is_json(body)
    return clean(
        jsontext.pretty(body) if is_pretty else body[: 4 * limit + 4].decode(errors="replace"), limit
    )


def body_diff(before: bytes, after: bytes) -> list[DiffLine]:
    whole = max(len(before), len(after)) * 4 + LONGEST_SHOWN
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
    job_id: int | None
    # Newest first.
    attempts: list[Attempt]

    @property
    def is_sendable(self) -> bool:
        return self.operation.state in _AWAITING and not self.obstacle

    @property
    def curl(self) -> str | None:
        if (
            self.obstacle
            or self.target is None
            or self.request is None
            or len(self.request.body.shown) > LONGEST_SHOWN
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
    holders = Item.objects.filter(operation=operation, reserved=True).values_list("job_id", flat=True)
    return Details(
        operation=operation,
        request=request,
        target=target,
        obstacle=obstacle,
        not_automatic=rules.why_not_automatic(operation, target, at=timezone.now()) if awaiting else "",
        job_id=holders.first() if operation.is_reserved else None,
        attempts=list(Attempt.objects.filter(operation=operation).order_by("-id")[:MOST_ATTEMPTS]),
    )
