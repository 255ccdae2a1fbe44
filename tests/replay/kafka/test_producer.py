import asyncio
import json
import subprocess
import sys
import zlib

import pytest
from confluent_kafka import KafkaError

from replay.kafka.config import KafkaConnection, KafkaTarget
from replay.kafka.producer import KafkaSender, probe
from replay.kafka.redrive import Envelope, SavedRecord
from tests.support.kafka import MockCluster, kafka_cluster


@pytest.fixture(scope="module")
def kafka():
    with kafka_cluster() as cluster:
        yield cluster


@pytest.fixture
def faulty():
    with MockCluster() as cluster:
        yield cluster


def target_of(cluster, connection=None, **settings):
    connection = KafkaConnection(bootstrap_servers=cluster.bootstrap_servers, **connection or {})
    return KafkaTarget(connection=connection, allowed_topics=("orders-*",), **settings)


def record(topic, body=b"{}", **envelope):
    return SavedRecord(envelope=Envelope(topic=topic, **envelope), body=body, replay_id="r1")


def send_all(target, records, **options):
    async def run():
        async with KafkaSender(target) as sender:
            return await asyncio.gather(*(sender.send(each, **options) for each in records))

    return asyncio.run(run())


def test_records_go_back_exactly_with_null_apart_from_empty(kafka):
    topic = kafka.new_topic("orders", partitions=1)
    own = [("a", None), ("a", b""), ("тип", b"\xff")]
    records = [
        record(topic, b"\0\xff", key=b"k", headers=(*own, ("X-Original-Topic", topic.encode()))),
        record(topic, b"", key=b""),
        record(topic, b"", null_value=True),
        record(topic, b"edited", null_value=True),
    ]

    results = send_all(target_of(kafka), records)

    messages = kafka.read(topic)
    seen = [(message.key(), message.value()) for message in messages]
    assert seen == [(b"k", b"\0\xff"), (b"", b""), (None, None), (None, b"edited")]
    assert messages[0].headers() == [*own, ("X-Replay-Id", b"r1"), ("X-Replay-Hops", b"1")]
    assert {result.outcome for result in results} == {"delivered"}
    assert json.loads(results[3].answer) == {"topic": topic, "partition": 0, "offset": 3}


def test_keys_land_where_java_puts_them_unless_set_otherwise(kafka):
    # Hashes from Kafka's own test of murmur2.
    java = {b"21": -973932308, b"foobar": -790332482, b"abc": 479470107}
    topic = kafka.new_topic("orders", partitions=7)

    def partitions(**settings):
        results = send_all(target_of(kafka, **settings), [record(topic, key=key) for key in java])
        return [json.loads(result.answer)["partition"] for result in results]

    assert partitions() == [(value & 0x7FFFFFFF) % 7 for value in java.values()]
    assert partitions(partitioner="consistent_random") == [zlib.crc32(key) % 7 for key in java]


def test_refused_and_late_records_are_not_produced(kafka):
    topic, other = kafka.new_topic("orders"), kafka.new_topic("payments")
    records = [record(other), record(f"{topic}\0"), record(topic, headers=(("\udcff", b""),)), record(topic)]

    results = send_all(target_of(kafka), records, start_by=0)

    assert [(result.outcome, result.kind, result.sent) for result in results] == [
        ("rejected", "topic_not_allowed", False),
        ("rejected", "topic_not_allowed", False),
        ("rejected", "bad_header", False),
        ("retry", "too_late", False),
    ]
    assert kafka.read(topic) == kafka.read(other) == []


def test_an_outage_fails_the_probe_and_puts_nothing_in_doubt(faulty):
    topic = faulty.new_topic("orders")
    assert asyncio.run(probe(target_of(faulty))).ok
    faulty.set_down()

    results = send_all(target_of(faulty, timeout_seconds=1), [record(topic)] * 40)

    assert {(result.outcome, result.sent) for result in results} == {("retry", False)}
    assert not asyncio.run(probe(target_of(faulty, timeout_seconds=1))).ok
    faulty.set_up()
    assert faulty.read(topic) == []


def test_a_record_written_but_not_acknowledged_is_unknown(faulty):
    topic = faulty.new_topic("orders", partitions=1)

    async def run():
        async with KafkaSender(target_of(faulty, timeout_seconds=2.5)) as sender:
            await sender.send(record(topic, b"first"))
            await sender.send(record(topic, b"second"))
            faulty.delay_answers(10)
            return await sender.send(record(topic, b"third"))

    result = asyncio.run(run())

    faulty.delay_answers(0)
    assert (result.outcome, result.kind) == ("unknown", "timeout")
    assert faulty.read(topic)[-1].value() == b"third"


@pytest.mark.parametrize(
    ("error", "outcome", "kind"),
    [
        (KafkaError.MSG_SIZE_TOO_LARGE, "rejected", "kafka_msg_size_too_large"),
        (KafkaError.TOPIC_AUTHORIZATION_FAILED, "unauthorized", "kafka_topic_authorization_failed"),
        (KafkaError.UNKNOWN, "unknown", "kafka_unknown"),
        (KafkaError.CLUSTER_AUTHORIZATION_FAILED, "unauthorized", "kafka_cluster_authorization_failed"),
    ],
)
def test_a_brokers_error_has_its_outcome_and_spoils_no_later_record(faulty, error, outcome, kind):
    topic = faulty.new_topic("orders", partitions=1)
    faulty.fail_next_produce(error)

    async def run():
        async with KafkaSender(target_of(faulty)) as sender:
            return [await sender.send(record(topic, body)) for body in (b"first", b"second")]

    first, second = asyncio.run(run())

    assert (first.outcome, first.kind, second.outcome) == (outcome, kind, "delivered")
    assert [message.value() for message in faulty.read(topic)] == [b"second"]


def test_a_producer_that_failed_for_good_is_replaced(faulty):
    topic = faulty.new_topic("orders", partitions=1)

    async def run():
        async with KafkaSender(target_of(faulty)) as sender:
            await sender.send(record(topic))
            faulty.fail_next_produce(KafkaError.OUT_OF_ORDER_SEQUENCE_NUMBER)
            return [(await sender.send(record(topic))).outcome for _ in range(3)]

    assert asyncio.run(run()) == ["unknown", "delivered", "delivered"]


def test_a_failed_login_is_unauthorized_and_not_sent(faulty):
    login = {"security_protocol": "SASL_PLAINTEXT", "sasl_username": "u", "sasl_password": "p"}

    [result] = send_all(target_of(faulty, login, timeout_seconds=2), [record("orders-1")])

    assert (result.outcome, result.kind, result.sent) == ("unauthorized", "kafka_authentication", False)


def test_an_unreadable_certificate_is_named_and_nothing_is_sent(kafka):
    target = target_of(kafka, {"ssl_ca_pem": "not a certificate"})

    [result] = send_all(target, [record("orders-1")])

    assert (result.outcome, result.sent) == ("retry", False)
    assert "ssl.ca.pem" in asyncio.run(probe(target)).detail


def test_another_process_reaches_the_test_cluster_and_its_offsets_are_seen(kafka):
    topic = kafka.new_topic("orders", partitions=1)
    kafka.produce(topic, b"first")
    program = f"""
from confluent_kafka import Consumer, TopicPartition
consumer = Consumer({{"bootstrap.servers": {kafka.bootstrap_servers!r}, "group.id": {topic!r}}})
consumer.assign([TopicPartition({topic!r}, 0, 0)])
consumer.commit(consumer.poll(30), asynchronous=False)
consumer.close()
"""

    subprocess.run([sys.executable, "-c", program], check=True)

    assert kafka.committed(topic, topic) == 1
