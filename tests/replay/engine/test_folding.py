from datetime import timedelta
from itertools import permutations

import pytest
from django.db.models import Sum
from django.utils import timezone

from errors.logs.models import LogRecovery, RecoveryRollup
from replay.models import Operation
from replay.operations.splitting import split_operation
from tests.support.logs import add_log
from tests.support.replaying import add_target, counts, operation_of, preview, replay
from tests.support.target import Reply


def ago(**span):
    return timezone.now() - timedelta(**span)


def rolled_up():
    days = RecoveryRollup.objects.filter(span_seconds=86400).values_list("state")
    return {
        state: (logs, operations)
        for state, logs, operations in days.annotate(Sum("logs"), Sum("operations"))
        if logs
    }


def test_a_phones_retries_are_sent_once_even_if_one_is_selected(actor, application, service):
    add_target(actor, service.url)
    logs = [add_log(application, raw_payload={"n": 1}, timestamp=ago(seconds=s)) for s in (14, 12, 8, 0)]

    assert (preview(actor, logs).logs, preview(actor, logs).total) == (4, 1)
    assert rolled_up() == {"unrecovered": (4, 1)}
    replay(actor, logs[:1])

    assert (len(service.requests), rolled_up()) == (1, {"recovered": (4, 1)})


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_newest_log_gives_the_body_in_whatever_order_they_arrive(application, order):
    logs = {}
    for n in order:
        logs[n] = add_log(application, idempotency_key="k", raw_payload={"n": n}, timestamp=ago(days=9 - n))
        operation = operation_of(logs[n])

    assert (operation.logs, operation.log_id, operation.first_at) == (3, logs[2].pk, logs[0].timestamp)


def test_the_same_payload_a_day_later_or_after_delivery_is_a_new_operation(actor, application, service):
    add_target(actor, service.url)
    old, first = (add_log(application, raw_payload={}, timestamp=ago(hours=h)) for h in (26, 1))
    replay(actor, [first])
    late_repeat = add_log(application, raw_payload={}, timestamp=ago(minutes=59))
    afterwards = add_log(application, raw_payload={})

    assert operation_of(late_repeat) == operation_of(first)
    assert len({operation_of(log) for log in (old, first, afterwards)}) == 3
    assert LogRecovery.objects.get(log_id=late_repeat.pk).state == "recovered"


@pytest.mark.parametrize("hours", [(2, 25, 27, 40, 50), (50, 40, 27, 25, 2), (27, 5, 49)])
def test_an_operation_without_a_key_spans_a_day_at_most_however_its_logs_arrive(application, hours):
    for age in hours:
        operation_of(add_log(application, raw_payload={}, timestamp=ago(hours=age)))

    spans = [each.last_at - each.first_at for each in Operation.objects.all()]
    assert len(spans) == 2
    assert max(spans) <= timedelta(hours=24)


def test_the_strictest_log_wins_and_another_may_supply_the_body(application):
    operation_of(add_log(application, idempotency_key="a", raw_payload=None))
    assert operation_of(add_log(application, idempotency_key="a", timestamp=ago(hours=1))).state == "open"
    assert operation_of(add_log(application, idempotency_key="a", http_status=403)).state == "not_replayable"
    assert operation_of(add_log(application, idempotency_key="a")).state == "not_replayable"
    assert rolled_up() == {"not_replayable": (4, 1)}


@pytest.mark.parametrize(
    ("field", "header"), [("replay_id", "X-Replay-Id"), ("idempotency_key", "Idempotency-Key")]
)
def test_a_replay_that_fails_and_is_logged_again_starts_nothing(actor, application, service, field, header):
    add_target(actor, service.url)
    service.queue(Reply(422))
    log = add_log(application, timestamp=ago(days=3))
    replay(actor, [log])

    echo = add_log(application, http_status=401, **{field: service.requests[0].headers[header]})

    operation = operation_of(echo)
    assert (Operation.objects.count(), operation.state, operation.log_id) == (1, "rejected", log.pk)


def test_another_application_cannot_join_an_operation_by_its_replay_id(
    actor, application, other_application, service
):
    add_target(actor, service.url)
    replay(actor, [add_log(application)])

    stray = operation_of(add_log(other_application, replay_id=service.requests[0].headers["X-Replay-Id"]))

    assert (stray.application_id, stray.no_replay) == (other_application.pk, "stray")


def test_a_split_makes_two_operations_that_are_each_sent(actor, application, service):
    add_target(actor, service.url)
    logs = [add_log(application, raw_payload={}, timestamp=ago(minutes=m)) for m in (3, 2, 1)]

    parted = split_operation(actor, operation_of(logs[0]).pk, [logs[0].pk])

    assert (parted.logs, operation_of(logs[1]).logs, rolled_up()) == (1, 2, {"unrecovered": (3, 2)})
    assert counts(replay(actor, logs)) == {"delivered": 2}
