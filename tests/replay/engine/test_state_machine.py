"""Claim, finish, expire, edit, fix, cancel and settle in any order, against a ledger of what was applied."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from errors.base.core.problems import Conflict
from errors.logs.models import LogRecovery
from replay.delivery.recording import Sent
from replay.delivery.sweeping import expire_leases
from replay.delivery.turns import take_turn
from replay.jobs.control import cancel_job, resume_job, start_job
from replay.models import Item, Job, Operation
from replay.operations import decisions
from replay.operations.editing import Edit, edit_operation
from replay.operations.rules import Rules
from replay.transactions.consistency import check_consistency
from replay.transactions.unit_of_work import recovery_of
from replay.transport.outcomes import Outcome, Result
from tests.support.logs import add_log
from tests.support.replaying import add_target, operation_of, preview, start

ANY = st.integers(0, 5)
# What the worker saw, and whether the target applied the request.
ENDINGS = [*((outcome, outcome is Outcome.DELIVERED) for outcome in Outcome), (Outcome.UNKNOWN, True)]


class Replay(RuleBasedStateMachine):
    def __init__(self, actor, target, logs):
        super().__init__()
        self.savepoint = transaction.savepoint()
        self.actor, self.target, self.logs = actor, target, logs
        self.ids = [operation_of(log).pk for log in logs]
        self.rules = Rules(actor.application)
        self.jobs, self.in_flight, self.keys = [start(actor, logs)], [], set()
        self.applied, self.bodies = Counter(), {}
        self.now = timezone.now()

    def apply(self, claim):
        key = claim.message.idempotency_key
        if not (self.target.idempotent and key in self.keys):
            self.applied[claim.attempt.operation_id] += 1
        self.keys.add(key)

    @rule(first=ANY, fix=st.sampled_from([None, 1, 2]))
    def start_a_job(self, first, fix):
        patch = fix and b'[{"op": "set", "path": "/fix", "value": %d}]' % fix
        self.jobs.append(start_job(self.actor, preview(self.actor, self.logs[first % 3 :], patch=patch).pk))

    @rule()
    def claim(self):
        self.now += timedelta(seconds=5)
        claims = take_turn(self.rules, self.target.pk, [], now=self.now).claims
        for claim in claims:
            key, body = claim.message.idempotency_key, claim.message.body
            assert self.bodies.setdefault(key, body) == body
        self.in_flight += claims

    @precondition(lambda self: self.in_flight)
    @rule(which=ANY, ending=st.sampled_from(ENDINGS), times=st.integers(0, 2))
    def finish(self, which, ending, times):
        """Never recorded is a worker that died; twice, one that could not tell whether it had committed."""
        claim, (outcome, applied) = self.in_flight.pop(which % len(self.in_flight)), ending
        if applied:
            self.apply(claim)
        for _ in range(times):
            sends = [Sent(claim.attempt, Result(outcome=outcome))]
            take_turn(self.rules, self.target.pk, sends, claim=False, now=self.now)
        if times and outcome is Outcome.DELIVERED:
            assert Operation.objects.get(pk=claim.attempt.operation_id).state == "delivered"

    @rule()
    def expire(self):
        self.now += timedelta(minutes=1)
        expire_leases(now=self.now)
        assert not Item.objects.filter(state="sending").exists()

    @rule(which=ANY, value=ANY)
    def edit(self, which, value):
        with suppress(Conflict):
            edit_operation(self.actor, self.ids[which % 3], Edit(text=b'{"n": %d}' % value))

    @rule(which=ANY, action=st.sampled_from([cancel_job, resume_job]))
    def control(self, which, action):
        action(self.actor, self.jobs[which % len(self.jobs)].pk)

    @rule(which=ANY, action=st.sampled_from([decisions.dismiss, decisions.undismiss]))
    def dismiss(self, which, action):
        with suppress(Conflict):
            action(self.actor, [self.ids[which % 3]], "reason")

    @rule()
    def settle_truthfully(self):
        flying = {claim.attempt.operation_id for claim in self.in_flight}
        for operation in Operation.objects.filter(state="in_doubt").exclude(pk__in=flying):
            verdict = decisions.mark_applied if self.applied[operation.pk] else decisions.mark_not_applied
            verdict(self.actor, [operation.pk], "I looked")

    @invariant()
    def nothing_is_applied_twice_or_forgotten(self):
        recoveries = dict(LogRecovery.objects.values_list("operation_id", "state"))
        for operation in Operation.objects.all():
            applied = self.applied[operation.pk]
            assert applied <= 1
            assert applied or operation.state != "delivered"
            assert not applied or operation.doubt or operation.state in ("delivered", "sending")
            assert recoveries[operation.pk] == recovery_of(operation.state, operation.base_state)
        assert Item.objects.filter(state="sending").count() <= self.target.concurrency
        assert check_consistency(self.actor.application, now=timezone.now()) == []

    def teardown(self):
        try:
            self.expire()
            for _ in range(len(self.ids) + 1):
                for job in Job.objects.filter(state="paused"):
                    resume_job(self.actor, job.pk)
                self.in_flight = []
                self.claim()
                while self.in_flight:
                    self.finish(0, (Outcome.DELIVERED, True), 1)
            assert not Job.objects.filter(state__in=["running", "paused"]).exists()
            self.nothing_is_applied_twice_or_forgotten()
        finally:
            transaction.savepoint_rollback(self.savepoint)


@pytest.mark.parametrize("idempotent", [False, True])
def test_no_order_of_events_applies_twice_forgets_doubt_or_sticks(actor, application, service, idempotent):
    target = add_target(actor, service.url, idempotent=idempotent, concurrency=2, max_attempts=3)
    logs = [add_log(application, user_id=user) for user in ("usr_1", "usr_1", "usr_2")]
    operation_of(logs[0])

    run_state_machine_as_test(
        lambda: Replay(actor, target, logs), settings=settings(max_examples=12, stateful_step_count=25)
    )
