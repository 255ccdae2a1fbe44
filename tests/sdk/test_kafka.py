import threading

import pytest
from confluent_kafka import KafkaError

from errata_sdk import correlation_id
from errata_sdk.kafka import DeadLetterError, consume
from tests.support.kafka import MockCluster


@pytest.fixture
def kafka():
    with MockCluster() as cluster:
        cluster.source, cluster.dead = cluster.new_topic("voice", 1), cluster.new_topic("voice-dlq", 1)
        yield cluster


def run_until_last(kafka, errata=None):
    seen, stop = [], threading.Event()

    def handler(record):
        seen.append((record.value(), correlation_id()))
        if record.value() == b"last":
            stop.set()
        else:
            raise TimeoutError("распознавание \ud800")

    consume(
        handler,
        topics=[kafka.source],
        group="voice",
        dead_letter_topic=kafka.dead,
        connection={"bootstrap.servers": kafka.bootstrap_servers},
        errata=errata,
        stop=stop,
    )
    return seen


def test_failures_become_dead_letters_and_every_offset_is_committed(kafka, make_errata):
    earlier = [("x-exception-message", b"old"), ("X-Error-Code", b"ERR-000"), ("X-Correlation-ID", b"tap-1")]
    others = [("X-Replay-Id", b"r-1"), ("twice", b"1"), ("twice", None)]
    kafka.produce_unreadable_header(kafka.source)
    kafka.produce(kafka.source, b"\xff\x00", key=b"k", headers=earlier + others)
    kafka.produce(kafka.source, None, key=b"")
    kafka.produce(kafka.source, b"last")

    seen = run_until_last(kafka, make_errata())

    assert [value for value, _ in seen] == [b"\xff\x00", None, b"last"]
    assert seen[0][1] == "tap-1"
    unreadable, failed, tombstone = kafka.read(kafka.dead)
    assert [(letter.key(), letter.value()) for letter in (unreadable, failed, tombstone)] == [
        (None, b"v"),
        (b"k", b"\xff\x00"),
        (b"", None),
    ]
    assert b"not UTF-8" in dict(unreadable.headers())["X-Exception-Message"]
    assert [header for header in failed.headers() if header[0] != "X-Exception-Stacktrace"] == [
        *others,
        ("X-Original-Topic", kafka.source.encode()),
        ("X-Exception-Class", b"TimeoutError"),
        ("X-Exception-Message", "распознавание \\ud800".encode()),
        ("X-Error-Code", b"ERR-904"),
        ("X-Correlation-ID", b"tap-1"),
    ]
    assert kafka.committed("voice", kafka.source) == 4


def test_an_undelivered_dead_letter_leaves_the_offset_uncommitted(kafka):
    kafka.produce_many(kafka.source, [{"value": b"work"}, {"value": b"last"}])
    kafka.fail_next_produce(KafkaError.MSG_SIZE_TOO_LARGE)

    with pytest.raises(DeadLetterError, match="at offset 0"):
        run_until_last(kafka)

    assert kafka.committed("voice", kafka.source) == 0
