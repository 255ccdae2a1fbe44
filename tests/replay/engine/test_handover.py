"""A job that outlasts one sender task."""

from replay.delivery import sender
from replay.models import Attempt
from replay.transactions.consistency import check_consistency
from tests.support.replaying import add_failures, add_target, counts, start
from tests.support.target import Reply

COUNT = 20


def test_a_job_that_spans_several_sender_tasks_delivers_each_operation_once(
    actor, application, service, monkeypatch
):
    # An answer takes longer than a task claims for, so each that sends ends with requests in flight.
    monkeypatch.setattr(sender, "CLAIMING_SECONDS", 0.1)
    service.script = lambda received: Reply(delay=0.15)
    add_target(actor, service.url, concurrency=4)
    job = start(actor, add_failures(application, COUNT), trial=0)
    hand_overs, sent_so_far = [], []

    while counts(job) != {"delivered": COUNT}:
        assert len(sent_so_far) < 100, "The job does not get any further."
        sender.run_sender(stopping=lambda: False, hand_over=lambda: hand_overs.append(True))
        sent_so_far.append(len(service.requests))
        assert counts(job).get("delivered", 0) == len(service.requests)

    assert len(hand_overs) == len(sent_so_far)
    assert len(set(sent_so_far) - {0}) >= 3
    assert sorted(each.json()["n"] for each in service.requests) == list(range(COUNT))
    assert (job.state, Attempt.objects.count(), check_consistency(application)) == ("finished", COUNT, [])
