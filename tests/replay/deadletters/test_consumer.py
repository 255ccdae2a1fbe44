"""`errata consume` as a real process."""

import pytest
from django.db import connection, transaction

from errors.ingest.models import QuarantinedRecord
from errors.logs.models import ErrorLog
from portal.stack.consumer import SourceWatch
from replay.deadletters.models import DeadLetterSource
from replay.deadletters.sources import save_source
from tests.support.kafka import MockCluster, kafka_cluster
from tests.support.refusals import REFUSED, refusing_some_logs
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

HEADERS = [("X-Original-Topic", b"voice-activity"), ("X-Exception-Message", b"timed out")]


@pytest.fixture
def add_source(actor):
    def add(kafka, topic):
        settings = {"service_name": "voice", "topics": [topic], "bootstrap_servers": kafka.bootstrap_servers}
        return save_source(actor, None, settings)

    return add


def letters(numbers):
    return [{"value": b"%d" % number, "headers": HEADERS} for number in numbers]


def stored():
    return sorted(int(payload) for payload in map(bytes, ErrorLog.objects.values_list("payload", flat=True)))


def a_commit_is_waiting():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE relation = 'log_rollup'::regclass AND NOT granted")
        return cursor.fetchone()


def test_a_consumer_killed_in_the_middle_of_a_batch_loses_and_repeats_nothing(roles, add_source):
    with kafka_cluster() as kafka:
        topic = kafka.new_topic("voice-dlq")
        source = add_source(kafka, topic)
        kafka.produce_many(topic, letters(range(100)))
        consumer = roles.start("consume")
        eventually(lambda: kafka.committed(source.group_id, topic) == 100)

        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("LOCK TABLE log_rollup")
            kafka.produce_many(topic, letters(range(100, 1500)))
            eventually(a_commit_is_waiting)
            # Long enough for the client to commit any offset that it had been given.
            cursor.execute("SELECT pg_sleep(1.5)")
            consumer.kill()
        assert kafka.committed(source.group_id, topic) == ErrorLog.objects.count() == 100

        consumer = roles.start("consume")
        eventually(lambda: kafka.committed(source.group_id, topic) == 1500)
        assert stored() == list(range(1500))
        consumer.ask_to_stop()
        eventually(lambda: not consumer.alive)


def test_the_consumer_outlives_poison_and_outages_and_follows_changes(roles, services, actor, add_source):
    def state():
        return DeadLetterSource.objects.get().state

    with MockCluster() as kafka:
        consumer = roles.start("consume")
        topic, second_topic = kafka.new_topic("voice-dlq", 1), kafka.new_topic("other-dlq", 1)
        kafka.produce_unreadable_header(topic)
        kafka.produce_many(topic, letters([1]))
        source = add_source(kafka, topic)
        eventually(lambda: stored() == [1])
        assert "not UTF-8" in QuarantinedRecord.objects.get().reason

        services.postgres.stop()
        kafka.produce_many(topic, letters([2]))
        eventually(lambda: "wait for PostgreSQL" in consumer.log.read_text())
        services.revive()
        eventually(lambda: stored() == [1, 2])

        kafka.set_down()
        eventually(lambda: state() == "failing")
        kafka.set_up()
        kafka.produce_many(topic, letters([3]))
        eventually(lambda: stored() == [1, 2, 3])

        kafka.produce_many(second_topic, letters([4]))
        save_source(actor, source.pk, {"topics": [second_topic], "group_id": "another"})
        eventually(lambda: stored() == [1, 2, 3, 4] and state() == "reading")


def test_the_supervisor_is_told_once_when_there_is_something_to_consume(roles, actor):
    watch = SourceWatch(roles.environment()["DATABASE_URL"])
    settings = {
        "service_name": "a",
        "topics": ["a-dlq"],
        "bootstrap_servers": "127.0.0.1:9",
        "enabled": False,
    }
    source = save_source(actor, None, settings)
    assert not watch.consumer_is_due()

    save_source(actor, source.pk, {"enabled": True})

    assert (watch.consumer_is_due(), watch.consumer_is_due()) == (True, False)


def test_a_letter_that_postgresql_refuses_is_quarantined_and_passed(roles, add_source):
    refused = {"value": b"0", "headers": [HEADERS[0], ("X-Exception-Message", REFUSED.encode())]}
    with kafka_cluster() as kafka, refusing_some_logs():
        topic = kafka.new_topic("voice-dlq")
        source = add_source(kafka, topic)
        kafka.produce_many(topic, [refused, *letters(range(1, 5))])
        roles.start("consume")
        eventually(lambda: kafka.committed(source.group_id, topic) == 5)
    assert (stored(), QuarantinedRecord.objects.count()) == ([1, 2, 3, 4], 1)
