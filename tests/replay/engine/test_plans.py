from django.db import connection
from django.utils import timezone

from errors.logs.models import LogRecovery
from errors.logs.partitions import partition_days, partition_name
from errors.logs.recovery import set_recovery_states
from replay.delivery.turns import take_turn
from replay.jobs.control import start_job
from replay.operations.folding import catch_up
from replay.operations.rules import Rules
from tests.support.replaying import add_failures, add_target, preview


def rows_read(table):
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = %s", [table]
        )
        return cursor.fetchone()[0]


def test_a_claim_does_not_scan_the_job_for_each_item_when_statistics_predate_its_start(actor, service):
    target = add_target(actor, service.url, concurrency=32)
    job = preview(actor, add_failures(actor.application, 1000))
    connection.cursor().execute("ANALYZE replay_item")
    start_job(actor, job.pk, trial=0)
    before = rows_read("replay_item")

    turn = take_turn(Rules(actor.application), target.pk, [])

    assert len(turn.claims) == 32
    assert rows_read("replay_item") - before < 5000


def test_a_claim_does_not_read_the_days_other_logs_when_there_is_one_partition(actor, service):
    target = add_target(actor, service.url, concurrency=32)
    start_job(actor, preview(actor, add_failures(actor.application, 1000)).pk, trial=0)
    today = partition_name(timezone.now().date())
    for name in set(map(partition_name, partition_days())) - {today}:
        connection.cursor().execute(f"DROP TABLE {name}")
    connection.cursor().execute(f"ANALYZE {today}")
    before = rows_read(today)

    turn = take_turn(Rules(actor.application), target.pk, [])

    assert len(turn.claims) == 32
    assert rows_read(today) - before < 500


def test_settling_reads_each_log_a_few_times_when_statistics_say_there_is_one(actor):
    add_failures(actor.application, 1000)
    catch_up()
    states = dict.fromkeys(LogRecovery.objects.values_list("operation_id", flat=True), "dismissed")
    connection.cursor().execute(
        "UPDATE pg_class SET reltuples = 1, relpages = 500 WHERE relname = 'log_recovery'"
    )
    before = rows_read("log_recovery")

    set_recovery_states(states, at=timezone.now())

    assert rows_read("log_recovery") - before < 5000
    assert LogRecovery.objects.filter(state="dismissed").count() == 1000
