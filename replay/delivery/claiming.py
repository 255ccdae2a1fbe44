"""Claims what one target may be sent at once. Once that commits, each claim has its attempt row and lease."""

import time
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db.models import Min

from errors.base.access.actors import system_actor
from errors.base.access.audit import audit
from errors.base.core.prepared import run_prepared_sql
from replay.fixes import NotApplicable
from replay.jobs.brakes import pause
from replay.jobs.changes import has_moved
from replay.jobs.evidence import awaited_reports
from replay.jobs.requests import JobRequests, Outgoing
from replay.models import Attempt, Item, ItemState, Job, JobState, Operation, Pause, Revision, State, Target
from replay.operations.requests import Message, Request, message_for, request_sizes
from replay.operations.review import review
from replay.operations.revisions import lacks_approval, new_revision, number_of
from replay.operations.rules import Rules, honours_key
from replay.targets.time_limits import lease
from replay.transactions.endings import release_item
from replay.transactions.rows import insert_rows, new_row, select_rows
from replay.transactions.unit_of_work import UnitOfWork

# Unused time is saved up for this long, so that a turn that comes a little late loses nothing.
BURST = timedelta(milliseconds=50)

# When a user's later operations fill the queue, they are set aside this many at a time.
LOOK_AHEAD = 500
# Patching large bodies is slow, and the application's replay lock is held meanwhile.
PATCHING_SECONDS = 0.5
# So is reading them. A turn takes no further request once it has this much.
MAX_TURN_BYTES = 1024 * 1024
HEAVY_BYTES = 100 * 1024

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
    def __init__(self, unit: UnitOfWork, target: Target, rules: Rules) -> None:
        self.unit, self.target, self.rules = unit, target, rules
        self.claims: list[Claim] = []
        # True when items were skipped or set aside, so that another turn may find more at once.
        self.has_more = False
        # True when a request was larger than HEAVY_BYTES.
        self.is_heavy = False
        self._bytes = 0

    def claim(self, most: int) -> list[Claim]:
        unit, target = self.unit, self.target
        unit.flush_items()
        [(sending,)] = run_prepared_sql(__package__, "count_sending", {"target_id": target.id})
        free = min(most, target.concurrency - sending, _rate_allowance(target, unit.now))
        where = {"application_id": unit.application_id, "now": unit.now, "target_id": target.id}
        for job in unit.track(select_rows(Job, _RUNNING, where)) if free > 0 else []:
            if job.state != JobState.RUNNING or len(self.claims) >= free or not self._may_go_on(job):
                continue
            if not awaited_reports(job, self.rules.reports, unit.now, target_id=target.id):
                self._claim_from(job, free - len(self.claims))
        _spend_rate(target, len(self.claims), unit.now)
        return self.claims

    def _may_go_on(self, job: Job) -> bool:
        """Pauses a job whose target is no longer what a person started it for."""
        if has_moved(job, self.target):
            why = Pause.MOVED
        elif self.target.needs_approval and not (job.automatic or job.approved_version):
            why = Pause.APPROVAL
        else:
            return True
        pause(self.unit, job, why, f"({self.target.service_name})")
        audit(system_actor(self.rules.application), "job.pause", job, reason=why.value)
        return False

    def _claim_from(self, job: Job, free: int) -> None:
        ids = self._due_in_trial(job, free) if job.trial_left else self._due(job, free)
        pairs = self._that_fit(self.unit.with_operations(self.unit.load(Item, ids).values()))
        review(self.unit, [operation for _, operation in pairs], self.rules)
        batch = JobRequests(job, pairs, self.rules.masker)
        requests, first_sends = batch.own_requests(), _first_sends([operation for _, operation in pairs])
        revisions: list[Revision] = []
        ready: list[tuple[Item, Operation, Request, Attempt]] = []
        for item, operation in pairs:
            if not item.reserved:
                continue  # The review has released it.
            if ready and time.monotonic() > self.unit.opened + PATCHING_SECONDS and job.patch:
                break
            own = requests.get(operation.id)
            if (outgoing := self._ready(batch, item, operation, own)) and own:
                request = self._numbered(operation, outgoing, revisions)
                if operation.revision:
                    operation.rekeyed = bool(request.revision) and not operation.edited
                    operation.key_sent_at = first_sends.get((operation.id, request.revision))
                # A hold ends once a person sends the very request that automatic replay would send.
                operation.kept_back &= job.automatic or request.revision != own.revision
                ready.append((item, operation, request, self._begin(item, operation, request)))
        self.has_more |= len(ready) < len(pairs)
        Revision.objects.bulk_create(revisions)
        insert_rows([attempt for *_, attempt in ready])
        for item, operation, request, attempt in ready:
            item.attempt_id = attempt.id
            self.claims.append(Claim(attempt, request, message_for(operation, request)))
        if pairs:
            job.moved_at = self.unit.now

    def _that_fit(self, pairs: list[tuple[Item, Operation]]) -> list[tuple[Item, Operation]]:
        for count, size in enumerate(request_sizes([operation for _, operation in pairs])):
            if self._bytes >= MAX_TURN_BYTES:
                self.has_more = True
                return pairs[:count]
            self._bytes += size
            self.is_heavy |= size > HEAVY_BYTES
        return pairs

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
            "now": self.unit.now,
            "retries_only": retries_only,
        }
        rows = run_prepared_sql(__package__, "due_items", where | {"limit": limit})
        if any(held_back for _, held_back in rows):
            rows = run_prepared_sql(__package__, "due_items", where | {"limit": limit + LOOK_AHEAD})
            Item.objects.filter(id__in=[each for each, held_back in rows if held_back]).update(due_at=None)
        ids = [each for each, held_back in rows if not held_back][:limit]
        self.has_more |= len(ids) < limit and len(rows) == limit + LOOK_AHEAD
        return ids

    def _ready(
        self, batch: JobRequests, item: Item, operation: Operation, request: Request | None
    ) -> Outgoing | None:
        """Policy, the target and the operation may all have changed since the preview."""
        now, target = self.unit.now, self.target
        reason = self.rules.policy_obstacle(operation, target, request)
        if batch.was_split(operation):
            reason = "changed_since"
        if not reason and operation.doubt and not honours_key(target, operation, at=now):
            reason = "key_forgotten"
        if not reason and batch.job.automatic and not operation.doubt:
            reason = self.rules.why_not_automatic(operation, target, at=now)
        if not reason and lacks_approval(operation, batch.edits.get(operation.id), target):
            reason = "edit_not_approved"
        if not reason and request:
            try:
                return batch.outgoing(item, operation, request)
            except NotApplicable:
                reason = "cannot_patch"
        release_item(self.unit, item, operation, ItemState.SKIPPED, reason)
        return None

    def _numbered(self, operation: Operation, outgoing: Outgoing, unsaved: list[Revision]) -> Request:
        request = outgoing.request
        if not (outgoing.is_fixed or outgoing.needs_new_key):
            return request
        if outgoing.needs_new_key or not (number := number_of(operation, request.body)):
            unsaved.append(new_revision(self.unit, operation, request.body))
            number = unsaved[-1].number
        return replace(request, revision=number)

    def _begin(self, item: Item, operation: Operation, request: Request) -> Attempt:
        now = self.unit.now
        self.unit.move(item, ItemState.SENDING)
        item.tries += 1
        item.revision = request.revision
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
            log_id=operation.log_id if operation.edited else item.log_id,
            revision=request.revision,
            deduplicated=honours_key(self.target, operation, at=now),
        )


def _first_sends(operations: list[Operation]) -> dict[tuple[int, int], datetime]:
    """When each key was first used, by operation id and revision, for operations that have several."""
    if not (ids := [operation.id for operation in operations if operation.revision and operation.attempts]):
        return {}
    sends = Attempt.objects.filter(operation_id__in=ids).values_list("operation_id", "revision")
    return {(each, revision): at for each, revision, at in sends.annotate(at=Min("started_at"))}


def _rate_allowance(target: Target, now: datetime) -> int:
    """How many sends the rate allows now. It is kept in the target's row, so it holds across workers."""
    if target.rate_per_second is None:
        return target.concurrency
    # No send puts it further ahead than this, so the clock was set back.
    latest = now + timedelta(seconds=1 / target.rate_per_second)
    if target.next_send_at and target.next_send_at > latest:
        target.next_send_at = latest
    waited = (now - _free_from(target, now)).total_seconds()
    return int(waited * target.rate_per_second) + 1 if waited >= 0 else 0


def _spend_rate(target: Target, sends: int, now: datetime) -> None:
    if target.rate_per_second is not None and sends:
        target.next_send_at = _free_from(target, now) + timedelta(seconds=sends / target.rate_per_second)


def _free_from(target: Target, now: datetime) -> datetime:
    return max(target.next_send_at or now, now - BURST)
