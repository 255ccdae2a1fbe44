"""Decides for a batch of a preview's items which will be sent, and why the others will not."""

from collections.abc import Sequence
from functools import cached_property

from django.utils import timezone

from errors.logs.models import NOTHING_LOST, WorkState
from replay.fixes import NotApplicable
from replay.jobs.plain_requests import plain_requests
from replay.jobs.requests import JobRequests, doubted_attempts
from replay.jobs.selections import Selection
from replay.models import Item, ItemState, Job, Kind, Operation, Target
from replay.operations.identity import ordering_key_of
from replay.operations.requests import Request
from replay.operations.review import review_these
from replay.operations.rules import Rules, state_obstacle
from replay.transactions.rows import rows_by_id

CHECKED_FIELDS = (
    "state",
    "reason",
    "target_id",
    "ordering_key",
    "log_id",
    "seen_attempts",
    "may_be_repeated",
)
# Of those whose whole request must be read.
MAX_WHOLE = 1000


class Checker:
    def __init__(self, job: Job) -> None:
        self.job, self.rules, self.now = job, Rules(job.application), timezone.now()

    def check(self, items: Sequence[Item]) -> Sequence[Item]:
        """Sets the CHECKED_FIELDS of as many of the first items as it can in one go, and returns those."""
        reads_bodies = self.job.patch or self.job.resend
        items = items[:MAX_WHOLE] if reads_bodies else items
        waiting = {item.operation_id: item for item in items}
        review_these(self.rules, waiting.keys())
        if not reads_bodies:
            self._check_plain(waiting)
        rest = list(waiting.values())
        self._check_whole(rest[:MAX_WHOLE])
        return items[: items.index(rest[MAX_WHOLE])] if len(rest) > MAX_WHOLE else items

    def _check_plain(self, waiting: dict[int, Item]) -> None:
        """Takes those that it has checked out of `waiting`."""
        for operation, request, members in plain_requests(waiting.keys()):
            target = self.rules.target_of(operation)
            reason = self._obstacle(operation, target, request)
            for operation_id, log_id, attempts, first_at, user_id in members:
                item = waiting.pop(operation_id)
                item.log_id = log_id
                if reason or target is None:
                    item.state, item.reason = ItemState.SKIPPED, reason
                else:
                    operation.attempts, operation.first_at, operation.user_id = attempts, first_at, user_id
                    self._accept(item, operation, target)

    def _check_whole(self, items: Sequence[Item]) -> None:
        by_operation = {item.operation_id: item for item in items}
        operations = {operation.pk: operation for operation in rows_by_id(Operation, by_operation.keys())}
        doubted = doubted_attempts(list(operations.values())) if self.job.resend else {}
        for item in items:
            item.state, item.reason = ItemState.SKIPPED, "expired"
        for operation in operations.values():
            attempt = doubted.get(operation.pk)
            by_operation[operation.pk].log_id = (attempt and attempt.log_id) or operation.log_id
        pairs = [(by_operation[operation.pk], operation) for operation in operations.values()]
        batch = JobRequests(self.job, pairs, self.rules.masker)
        for operation_id, request in batch.each_own_request():
            self._check_one(batch, by_operation[operation_id], operations[operation_id], request)

    def _check_one(
        self, batch: JobRequests, item: Item, operation: Operation, request: Request | None
    ) -> None:
        target = self.rules.target_of(operation)
        item.reason = self._obstacle(operation, target, request)
        if item.reason or target is None or request is None:
            return
        try:
            outgoing = batch.outgoing(item, operation, request)
        except NotApplicable:
            item.reason = "cannot_patch"
            return
        # A task's body names the other tasks that it starts, so a fix can change where it may go.
        if outgoing.is_fixed and operation.is_task:
            item.reason = self.rules.obstacle(operation, target, outgoing.request)
            if item.reason:
                return
        item.state, item.reason = ItemState.PENDING, outgoing.note
        has_own_key = outgoing.is_fixed or outgoing.needs_new_key or bool(outgoing.request.revision)
        self._accept(item, operation, target, has_own_key=has_own_key)

    def _obstacle(self, operation: Operation, target: Target | None, request: Request | None) -> str:
        if self._is_unasked_client_error(operation):
            return "client_error"
        return state_obstacle(operation, force=bool(self.job.force_reason)) or self.rules.obstacle(
            operation, target, request
        )

    def _accept(self, item: Item, operation: Operation, target: Target, *, has_own_key: bool = False) -> None:
        item.target_id, item.seen_attempts = target.id, operation.attempts
        item.ordering_key = ordering_key_of(self.job.application_id, operation.user_id)
        at_risk = has_own_key or self.rules.repeat_risk(operation, target, at=self.now)
        item.may_be_repeated = bool(at_risk) and target.kind == Kind.HTTP

    def _is_unasked_client_error(self, operation: Operation) -> bool:
        """The replay of an outage must not also send what the service had turned down on purpose."""
        if operation.work_state != WorkState.INVALID or operation.edited or self._selection.names(operation):
            return False
        # A fix in a job with no lost work can only be meant for them.
        return not self.job.patch or self._has_lost_work

    @cached_property
    def _selection(self) -> Selection:
        return Selection.of(self.job)

    @cached_property
    def _has_lost_work(self) -> bool:
        return Item.objects.filter(job=self.job).exclude(operation__work_state__in=NOTHING_LOST).exists()
