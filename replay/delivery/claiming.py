"""Claims what one target may be sent at once. Once that commits, each claim has its attempt row and lease."""

import time
from dataclasses import dataclass, replace

from errors.core.prepared import run_prepared_sql
from replay.books.books import Books
from replay.books.endings import let_go
from replay.books.rows import insert_rows, new_row, select_rows
from replay.delivery import pace
from replay.delivery.leases import lease
from replay.fixes import NotApplicable
from replay.jobs.patches import fix_of
from replay.models import Attempt, Item, ItemState, Job, JobState, Operation, State, Target
from replay.operations.bodies import can_change, keep_edits, patched
from replay.operations.evidence import awaited_reports
from replay.operations.requests import Message, Request, message_for, requests_of
from replay.operations.review import review
from replay.operations.rules import Rules, honours_key

# When a user's later operations fill the queue, they are set aside this many at a time.
LOOK_AHEAD = 500
# Patching large bodies is slow, and the books are locked meanwhile.
PATCHING_SECONDS = 0.5

_RUNNING = (
    "application_id = %(application_id)s AND state = 'running' AND started_at <= %(now)s "
    "AND target_ids @> to_jsonb(%(target_id)s::bigint) ORDER BY moved_at NULLS FIRST"
)


@dataclass(frozen=True, slots=True)
class Claim:
    attempt: Attempt
    request: Request
    message: Message


class Claimer:
    def __init__(self, books: Books, target: Target, rules: Rules) -> None:
        self.books, self.target, self.rules = books, target, rules
        self.claims: list[Claim] = []
        # True when items were skipped or set aside, so that another turn may find more at once.
        self.has_more = False

    def claim(self) -> list[Claim]:
        books, target = self.books, self.target
        books.flush_items()
        [(sending,)] = run_prepared_sql(__package__, "count_sending", {"target_id": target.id})
        free = min(target.concurrency - sending, pace.allowance(target, books.now))
        where = {"application_id": books.application_id, "now": books.now, "target_id": target.id}
        for job in books.track(select_rows(Job, _RUNNING, where)) if free > 0 else []:
            awaited = awaited_reports(job, self.rules.reports, books.now, target_id=target.id)
            if job.state == JobState.RUNNING and len(self.claims) < free and not awaited:
                self._claim_from(job, free - len(self.claims))
        pace.spend(target, len(self.claims), books.now)
        return self.claims

    def _claim_from(self, job: Job, free: int) -> None:
        ids = self._due_in_trial(job, free) if job.trial_left else self._due(job, free)
        pairs = self.books.with_operations(self.books.load(Item, ids).values())
        review(self.books, [operation for _, operation in pairs], self.rules)
        requests = requests_of([operation for _, operation in pairs])
        ready: list[tuple[Item, Operation, Request, Attempt]] = []
        for item, operation in pairs:
            if not item.reserved:
                continue  # The review has let it go.
            if ready and time.monotonic() > self.books.opened + PATCHING_SECONDS and job.patch:
                break
            if request := self._ready(job, item, operation, requests.get(operation.id)):
                ready.append((item, operation, request, self._begin(item, operation)))
        self.has_more |= len(ready) < len(pairs)
        insert_rows([attempt for *_, attempt in ready])
        for item, operation, request, attempt in ready:
            item.attempt_id = attempt.id
            self.claims.append(Claim(attempt, request, message_for(operation, request)))
        if pairs:
            job.moved_at = self.books.now

    def _due_in_trial(self, job: Job, free: int) -> list[int]:
        retrying = Item.objects.filter(job=job, state=ItemState.PENDING, tries__gt=0).count()
        untried = max(job.trial_left - job.counts[ItemState.SENDING] - retrying, 0)
        ids = self._due(job, free, retries_only=True) if retrying else []
        fresh = [each for each in self._due(job, untried + len(ids)) if each not in ids] if untried else []
        return [*ids, *fresh[:untried]][:free]

    def _due(self, job: Job, limit: int, *, retries_only: bool = False) -> list[int]:
        where = {
            "job_id": job.id,
            "target_id": self.target.id,
            "now": self.books.now,
            "retries_only": retries_only,
        }
        rows = run_prepared_sql(__package__, "due_items", where | {"limit": limit})
        if any(held_back for _, held_back in rows):
            rows = run_prepared_sql(__package__, "due_items", where | {"limit": limit + LOOK_AHEAD})
            Item.objects.filter(id__in=[each for each, held_back in rows if held_back]).update(due_at=None)
        ids = [each for each, held_back in rows if not held_back][:limit]
        self.has_more |= len(ids) < limit and len(rows) == limit + LOOK_AHEAD
        return ids

    def _ready(self, job: Job, item: Item, operation: Operation, request: Request | None) -> Request | None:
        """Policy, the target and the operation may all have changed since the preview."""
        now, target = self.books.now, self.target
        reason = self.rules.policy_obstacle(operation, target, request)
        if not reason and operation.doubt and not honours_key(target, operation, at=now):
            reason = "key_forgotten"
        if not reason and job.automatic and not operation.doubt:
            reason = self.rules.why_not_automatic(operation, target, at=now)
        if not reason and request and job.patch and not item.patched:
            try:
                request = self._patched(job, item, operation, request)
            except NotApplicable:
                reason = "cannot_patch"
        if reason:
            let_go(self.books, item, operation, ItemState.SKIPPED, reason)
        return None if reason else request

    def _patched(self, job: Job, item: Item, operation: Operation, request: Request) -> Request:
        body = patched(request, fix_of(job), self.rules.masker)
        if body != request.body:
            if not can_change(operation):
                raise NotApplicable("edited too many times")
            keep_edits([(operation, body)])
        item.patched = True
        return replace(request, body=body)

    def _begin(self, item: Item, operation: Operation) -> Attempt:
        now = self.books.now
        self.books.move(item, ItemState.SENDING)
        item.tries += 1
        item.lease_until = now + lease(self.target.timeout_seconds)
        operation.state, operation.key_sent_at = State.SENDING, operation.key_sent_at or now
        operation.attempts += 1
        return new_row(
            Attempt,
            operation_id=operation.id,
            job_id=item.job_id,
            item_id=item.id,
            started_at=now,
            number=operation.attempts,
            round=operation.round,
            revision=operation.revision if operation.edited else 0,
            deduplicated=honours_key(self.target, operation, at=now),
        )
