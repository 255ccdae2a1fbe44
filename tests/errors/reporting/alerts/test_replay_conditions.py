import pytest

from replay.models import Attempt, Operation
from replay.operations.decisions import mark_applied
from replay.transactions.consistency import check_consistency
from tests.support.replaying import add_failures, add_target, operation_of, replay, send_all, start
from tests.support.target import LedgerTarget, Reply

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def target(actor):
    with LedgerTarget() as server:
        add_target(actor, server.url)
        yield server


@pytest.fixture
def opens(signed_in):
    """Whether the link at the end of a message leads to a page."""
    return lambda text: signed_in().get(text.rpartition("http://127.0.0.1:8000")[2]).status_code == 200


def test_doubt_is_told_until_a_person_settles_it(actor, target, slack, work, later, opens):
    channel = slack(kinds=["in_doubt"])
    target.queue(Reply(drop=True))
    [log] = add_failures(actor.application, 1)
    replay(actor, [log])
    work()
    mark_applied(actor, [operation_of(log).pk], "Found it in the ledger")
    for _ in range(2):
        later(minutes=2)
        work()

    began, ended = channel.heard()
    assert "Waiting for a person's decision: 1." in began
    assert "Over: Operations in doubt" in ended
    assert opens(began)


def test_a_job_that_pauses_itself_is_told_with_its_reason(actor, target, slack, work, opens):
    channel = slack(kinds=["job_paused"])
    target.script = lambda request: Reply(401)
    job = start(actor, add_failures(actor.application, 1))
    send_all()

    work()

    [message] = channel.heard()
    assert f"Replay job paused: #{job.pk}. The target refuses the portal's credentials." in message
    assert opens(message)


def test_held_requests_and_wrong_books_are_told(actor, target, slack, work, opens):
    held, inconsistent = slack("/held", kinds=["held"]), slack("/books", kinds=["books"])
    sent, owed = add_failures(actor.application, 2)
    replay(actor, [sent])
    Attempt.objects.all().delete()
    check_consistency(actor.application)
    Operation.objects.filter(pk=operation_of(owed).pk).update(held=True)

    work()

    assert "neither recovered nor dismissed: 1." in held.heard()[0]
    assert "Problems found by the last consistency check: 1." in inconsistent.heard()[0]
    assert all(map(opens, held.heard() + inconsistent.heard()))
