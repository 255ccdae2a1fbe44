import gzip
import json

import pytest
from django.utils import timezone

from errors.ingest.batches import ingest
from errors.ingest.intake import kind_named
from errors.logs.rollups import DAY, HOUR
from errors.reporting.metrics.attempts import expire_attempts
from errors.reporting.metrics.kinds import OPERATION_COUNT
from errors.reporting.metrics.models import AttemptRollup, AttemptSeries
from tests.errors.reporting.metrics.scenario import NOON, attempt, count, reading

PATH = "/api/v1/operation-counts"


def attempts(application):
    return reading(application, "report-success-rate").figures["attempts"]


def test_a_count_sent_again_is_added_once_and_a_bad_one_harms_no_other(application, http):
    counts = [count("/a", 10, event_id="one"), count("/a", "many"), count("/b", 5, event_id="two")]
    service = http("ingest")

    first = service.post(PATH, content=b"[%b]" % b",".join(counts)).json()
    again = service.post(
        PATH, content=gzip.compress(b"\n".join(counts)), headers={"Content-Encoding": "gzip"}
    )

    assert (first["accepted"], first["quarantined"], first["errors"][0]["index"]) == (2, 1, 1)
    assert (again.json()["accepted"], again.json()["duplicates"]) == (0, 2)
    assert attempts(application) == 15
    assert http("mobile").post(PATH, content=counts[0]).status_code == 403
    assert kind_named("count") is OPERATION_COUNT


def test_equal_counts_without_an_id_may_come_from_two_processes_so_both_are_added(application):
    ingest(application, [count("/a", 10)] * 2, kind=OPERATION_COUNT)

    assert attempts(application) == 20


@pytest.mark.parametrize(
    ("name", "raw"),
    [
        *[
            ("attempts", raw)
            for raw in ("-1", "1.5", "1e400", "1e999999999", "NaN", "true", "null", "[1]", '""')
        ],
        *[("minute", raw) for raw in ('"soon"', "0", '"2999-01-01T00:00:00Z"', "null", "1e400", "{}")],
        ("endpoint", '""'),
        ("service_name", "null"),
    ],
)
def test_a_bad_member_is_named(application, name, raw):
    record = json.dumps(json.loads(count("/a", 1)) | {name: "RAW"}).replace('"RAW"', raw)

    [error] = ingest(application, [record.encode()], kind=OPERATION_COUNT).errors

    assert f"`{name}`" in error["reason"]


def test_counts_that_share_the_id_of_their_flush_are_each_added_once(application):
    flush = [
        count("/a", 1, event_id="flush"),
        count("/b", 10, event_id="flush"),
        count("/a", 100, event_id="flush", service_name="other"),
        count("/a", 1000, event_id="flush", minute=NOON.timestamp() + 60),
    ]

    assert [ingest(application, flush, kind=OPERATION_COUNT).accepted for _ in range(2)] == [4, 0]
    assert attempts(application) == 1111


def test_other_spellings_and_unstorable_text_are_taken(application):
    attempt(application, "/a", "7")
    attempt(application, "/a", 3.0, minute=NOON.timestamp() * 1000)
    attempt(application, "/\x00\ud800" + "x" * 5000, 1, service_name="\x00\ud800" * 5000, event_id="\ud800")
    attempt(application, "/never-called", 0)

    assert attempts(application) == 11
    assert AttemptSeries.objects.count() == 2


def test_a_secret_in_a_path_is_not_stored(application):
    attempt(application, "https://user:hunter2@shop.example/api/v1/pay?token=hunter2", 1)

    assert AttemptSeries.objects.get().route == "/pay"


def test_retention_removes_old_counts_and_keeps_the_totals(application, settings):
    settings.RETENTION_DAYS = 1
    attempt(application, "/a", 10, at=NOON - 2 * DAY)
    attempt(application, "/a", 1)

    assert expire_attempts(NOON + DAY + HOUR) is False

    assert (attempts(application), AttemptSeries.objects.get().attempts) == (1, 11)
    expire_attempts(timezone.now())
    assert not AttemptRollup.objects.exists()
