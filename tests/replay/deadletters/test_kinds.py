from itertools import count

import pytest

from errors.ingest import quarantine
from errors.ingest.batches import ingest
from errors.logs.models import ErrorLog, NoReplay
from errors.logs.originals import original_of
from replay.deadletters.kinds import DEAD_LETTER, Consumed, pack
from replay.kafka.redrive import Envelope

OURS = (("X-Original-Topic", b"voice-activity"), ("X-Exception-Message", b"timed out"))
_offsets = count()


def letter(**fields):
    usual = {
        "service_name": "voice",
        "origin_topic": "",
        "topic": "voice-activity-dlq",
        "partition": 0,
        "offset": next(_offsets),
        "timestamp": 1_768_382_102_000,
        "key": None,
        "value": b'{"clip": 1.10}',
        "headers": OURS,
    }
    return pack(Consumed(**usual | fields))


@pytest.fixture
def stored(application):
    def store(*letters):
        ingest(application, letters, kind=DEAD_LETTER, source="kafka")
        return list(ErrorLog.objects.order_by("id"))

    return store


@pytest.mark.parametrize(
    ("key", "value"), [(None, b""), (b"", None), (b"\xff\0", b'{"password": "hunter22"}')]
)
def test_key_value_and_ordered_headers_are_kept_exactly(stored, key, value):
    headers = (
        *OURS,
        ("a", None),
        ("a", b""),
        ("Authorization", b"Bearer abcdef123456"),
        ("X-Replay-Id", b"r1"),
    )

    [log] = stored(letter(key=key, value=value, headers=headers))

    original = original_of(log)
    envelope = Envelope(topic="voice-activity", key=key, null_value=value is None, headers=headers)
    assert (Envelope.unpack(original.envelope), original.body) == (envelope, value or b"")
    assert (log.endpoint, log.method, log.message, log.replay_id) == ("voice-activity", "", "timed out", "r1")
    assert "abcdef123456" not in log.headers
    assert b"hunter22" not in bytes(log.payload)


def test_a_spring_dead_letter_names_its_cause(stored):
    headers = (
        ("kafka_dlt-original-topic", b"orders"),
        ("kafka_dlt-original-offset", (7).to_bytes(8)),
        ("kafka_dlt-exception-cause-fqcn", b"java.sql.SQLException"),
        ("kafka_dlt-exception-stacktrace", b"at a.B.c"),
    )

    [log] = stored(letter(headers=headers))

    assert (log.endpoint, log.exception_class, log.stack_trace) == (
        "orders",
        "java.sql.SQLException",
        "at a.B.c",
    )
    assert log.extra == '{"kafka":{"original_offset":7}}'


def test_a_record_without_headers_is_replayable_only_if_the_source_names_an_origin(stored):
    unknown, known = stored(letter(headers=()), letter(headers=(), origin_topic="orders"))

    assert (unknown.no_replay, known.no_replay, known.endpoint) == (NoReplay.NO_ENDPOINT, "", "orders")


def test_a_record_read_again_is_stored_once_but_a_new_one_at_its_offset_is_not_lost(stored):
    logs = stored(letter(offset=5), letter(offset=5), letter(offset=5, timestamp=1_768_382_109_000))

    assert len(logs) == 2


@pytest.mark.parametrize(
    ("first", "second", "operations"),
    [
        ({}, {}, 2),
        ({"key": b"a"}, {"key": b"b"}, 2),
        ({"key": b"a", "value": b""}, {"key": b"a", "value": None}, 2),
        ({"key": b"a"}, {"key": b"a"}, 1),
        (*[{"headers": (*OURS, ("X-Correlation-ID", b"c"))}] * 2, 1),
        (*[{"headers": (*OURS, ("x-original-offset", b"7"))}] * 2, 1),
    ],
)
def test_identical_records_are_folded_only_when_something_ties_them(stored, first, second, operations):
    assert len({log.fingerprint for log in stored(letter(**first), letter(**second))}) == operations


def test_a_quarantined_record_can_be_resubmitted_from_its_bytes(stored, actor, settings):
    settings.MAX_PAYLOAD_BYTES = 5
    assert stored(letter()) == []
    settings.MAX_PAYLOAD_BYTES = 100

    quarantine.resubmit(actor, None)

    log = ErrorLog.objects.get()
    assert (log.service_name, log.source, log.no_replay) == ("voice", "kafka", "")
