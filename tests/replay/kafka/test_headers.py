import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import astuple

from replay.kafka.headers import parse_dead_letter
from replay.kafka.redrive import Envelope, SavedRecord, redrive_headers


def spring(origin, exception):
    return [
        (f"{origin}topic", b"orders"),
        (f"{origin}partition", (3).to_bytes(4)),
        (f"{origin}offset", (12345678).to_bytes(8)),
        (f"{origin}timestamp", (1799054102118).to_bytes(8)),
        (f"{origin}timestamp-type", b"CreateTime"),
        (f"{exception}fqcn", b"Boom"),
        (f"{exception}message", "сбой".encode()),
        (f"{exception}stacktrace", b"at x"),
    ]


def decimal(origin, exception, class_name):
    return [
        (f"{origin}Topic", b"orders"),
        (f"{origin}Partition", b"0003"),
        (f"{origin}Offset", b"12345678"),
        (f"{exception}{class_name}", b"Boom"),
        (f"{exception}Message", "сбой".encode()),
        (f"{exception}Stacktrace", b"at x"),
    ]


WRITERS = {
    "ours": decimal("X-Original-", "X-Exception-", "Class"),
    "connect": decimal("__connect.errors.", "__connect.errors.exception.", "class.name"),
    "spring": spring("kafka_dlt-original-", "kafka_dlt-exception-"),
    "spring retry topics": spring("kafka_original-", "kafka_exception-"),
    "cloud stream": spring("x-original-", "x-exception-"),
}
KNOWN_NAMES = [name for headers in WRITERS.values() for name, _ in headers] + ["X-Replay-Hops", "X-User-Id"]
values = st.none() | st.binary(max_size=9) | st.sampled_from([b"9" * 18, b"9" * 5000, b"\0" + b"\xff" * 7])
any_headers = st.lists(st.tuples(st.sampled_from(KNOWN_NAMES) | st.text(max_size=4), values)).map(tuple)


def redriven(headers, correlation_id=""):
    envelope = Envelope(topic="orders", headers=tuple(headers))
    return redrive_headers(
        SavedRecord(envelope=envelope, body=b"", replay_id="r1", correlation_id=correlation_id)
    )


@pytest.mark.parametrize("writer", WRITERS)
def test_every_convention_tells_the_same_story(writer):
    letter = parse_dead_letter(WRITERS[writer])

    assert (letter.topic, letter.partition, letter.offset) == ("orders", 3, 12345678)
    assert (letter.exception_class, letter.message, letter.stack_trace) == ("Boom", "сбой", "at x")


def test_our_own_headers_are_read_in_any_case():
    names = ["x-correlation-id", "X-ERROR-CODE", "X-User-Id", "X-Replay-Id", "X-Replay-Hops"]

    letter = parse_dead_letter(zip(names, [b"c", b"ERR-811", b"u", b"r", b"2"], strict=True))

    assert astuple(letter)[-5:] == ("c", "ERR-811", "u", "r", 2)


def test_the_latest_failure_and_its_cause_are_reported():
    later = [("kafka_dlt-original-topic", b"billing"), ("kafka_dlt-exception-cause-fqcn", b"Cause")]

    letter = parse_dead_letter([*WRITERS["ours"], *WRITERS["spring"], *later])

    assert (letter.topic, letter.exception_class) == ("billing", "Cause")


def test_malformed_values_are_left_empty():
    headers = [("X-Original-Topic", b"a b"), ("X-Original-Partition", b"None"), ("X-Original-Offset", None)]

    assert parse_dead_letter(headers) == parse_dead_letter(None)


@settings(derandomize=True, deadline=None)
@given(any_headers)
def test_any_headers_give_values_that_a_database_can_store(headers):
    for value in astuple(parse_dead_letter(headers)):
        assert not isinstance(value, str) or b"\0" not in value.encode()
        assert not isinstance(value, int) or 0 <= value < 2**63


@settings(derandomize=True, deadline=None)
@given(st.builds(Envelope, topic=st.text(), key=values, null_value=st.booleans(), headers=any_headers))
def test_an_envelope_survives_storage_exactly(envelope):
    assert Envelope.unpack(envelope.pack()) == envelope


@pytest.mark.parametrize("writer", WRITERS)
def test_headers_do_not_grow_however_often_a_record_comes_back(writer):
    own = [("__TypeId__", b"Order"), ("a", None), ("a", b""), ("X-Original-Url", b"/x")]
    headers = own

    for _ in range(3):
        headers = redriven([*headers, *WRITERS[writer], ("X-Error-Code", b"ERR-811")], "c1")

    assert headers == [*own, ("X-Correlation-ID", b"c1"), ("X-Replay-Id", b"r1"), ("X-Replay-Hops", b"3")]


def test_a_binary_correlation_id_goes_back_as_it_came():
    headers = redriven([("x-correlation-id", b"old"), ("x-correlation-id", b"\xff\0")], "\ufffd\ufffd")

    assert headers[:-2] == [("x-correlation-id", b"\xff\0")]


def test_settings_and_parsing_need_neither_the_kafka_extra_nor_django():
    program = (
        "import sys; sys.modules.update(confluent_kafka=None, django=None);"
        "import replay.kafka.config, replay.kafka.redrive"
    )

    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
