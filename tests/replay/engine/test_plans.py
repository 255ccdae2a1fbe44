from django.db import connection

from replay.delivery.turns import take_turn
from replay.jobs.control import start_job
from replay.operations.rules import Rules
from tests.support.replaying import add_failures, add_target, preview


def items_read():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'replay_item'"
        )
        return cursor.fetchone()[0]


def test_a_claim_does_not_scan_the_job_for_each_item_when_statistics_predate_its_start(actor, service):
    target = add_target(actor, service.url, concurrency=32)
    job = preview(actor, add_failures(actor.application, 1000))
    connection.cursor().execute("ANALYZE replay_item")
    start_job(actor, job.pk, trial=0)
    before = items_read()

    turn = take_turn(Rules(actor.application), target.pk, [])

    assert len(turn.claims) == 32
    assert items_read() - before < 5000
