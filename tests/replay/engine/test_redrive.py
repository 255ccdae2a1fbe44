from datetime import timedelta

import pytest
from django.utils import timezone

from errors.ingest.batches import ingest
from errors.logs.models import LogRecovery, Source
from replay.deadletters.kinds import DEAD_LETTER, Consumed, pack
from replay.deadletters.sources import save_source
from replay.delivery.recording import Sent
from replay.delivery.turns import take_turn
from replay.jobs.automatic import run_automatic
from replay.jobs.control import start_job
from replay.jobs.previews import preview_job
from replay.jobs.selections import Selection
from replay.models import Operation
from replay.operations.display import details_of
from replay.operations.folding import catch_up
from replay.operations.rules import Rules
from replay.targets.changes import create_target
from replay.transactions.consistency import check_consistency
from replay.transport.outcomes import Outcome, Result
from tests.support.kafka import kafka_cluster
from tests.support.replaying import counts, send_all


class Voice:
    def __init__(self, actor, kafka):
        self.actor, self.kafka, self.offset = actor, kafka, 0
        self.topic = kafka.new_topic("voice", partitions=1)
        source = {
            "service_name": "voice",
            "topics": ["voice-dlq"],
            "bootstrap_servers": kafka.bootstrap_servers,
        }
        self.source = save_source(actor, None, source)
        settings = {
            "service_name": "voice",
            "kind": "kafka",
            "allowed_topics": [self.topic],
            "max_attempts": 2,
        }
        self.target, _ = create_target(actor, settings)

    def fail(self, value, headers=(), topic=None):
        self.offset += 1
        failure = [
            ("X-Original-Topic", (topic or self.topic).encode()),
            ("X-Exception-Message", b"timed out"),
        ]
        place = {"topic": "voice-dlq", "partition": 0, "offset": self.offset, "timestamp": 0}
        letter = Consumed(
            service_name="voice",
            origin_topic="",
            key=b"k",
            value=value,
            headers=(*headers, *failure),
            **place,
        )
        assert (
            ingest(self.actor.application, [pack(letter)], kind=DEAD_LETTER, source=Source.KAFKA).accepted
            == 1
        )
        catch_up()

    def start(self, **options):
        return start_job(
            self.actor, preview_job(self.actor, Selection(filter={}), wait_seconds=60, **options).pk
        )


@pytest.fixture
def voice(actor):
    with kafka_cluster() as kafka:
        yield Voice(actor, kafka)


def test_a_dead_letter_goes_back_to_an_allowed_topic_with_its_fix(voice):
    voice.fail(b'{"text": ["a"], "n": 1.10}', [("X-Correlation-ID", b"c-1"), ("__TypeId__", b"Report")])
    voice.fail(b'{"text": ["b"]}', topic="payments")

    job = voice.start(patch=b'[{"op": "first", "path": "/text"}]')
    send_all()

    assert (counts(job), job.summary["skipped"]) == ({"delivered": 1, "skipped": 1}, {"topic_not_allowed": 1})
    [record] = voice.kafka.read(voice.topic)
    assert (record.key(), record.value()) == (b"k", b'{"text": "a", "n": 1.10}')
    assert record.headers()[:2] == [("__TypeId__", b"Report"), ("X-Correlation-ID", b"c-1")]


def test_automatic_redrive_follows_the_switch_and_parks_what_keeps_coming_back(voice, actor, application):
    def run(hours):
        run_automatic(now=timezone.now() + timedelta(hours=hours))
        send_all()
        return voice.kafka.read(voice.topic)

    voice.fail(b"{}")
    assert run(0) == []
    save_source(actor, voice.source.pk, {"redrive": True})
    for hours in (2, 4):
        voice.fail(b"{}", run(hours)[-1].headers())

    first, second = run(6)
    operation = Operation.objects.get()
    assert [name for name, _ in first.headers()] == [name for name, _ in second.headers()]
    assert (operation.state, details_of(application, operation).not_automatic) == ("failed", "parked")
    assert list(LogRecovery.objects.values_list("state", flat=True)) == ["unrecovered"] * 3
    assert check_consistency(application) == []


def test_a_record_that_is_back_before_its_delivery_report_stays_reopened(voice, application):
    voice.fail(b"{}")
    job = voice.start()
    [claim] = take_turn(Rules(application), voice.target.pk, []).claims

    voice.fail(b"{}", [("X-Replay-Id", claim.message.replay_id.encode())])
    take_turn(Rules(application), voice.target.pk, [Sent(claim.attempt, Result(outcome=Outcome.DELIVERED))])

    assert (counts(job), Operation.objects.get().state) == ({"delivered": 1}, "open")
