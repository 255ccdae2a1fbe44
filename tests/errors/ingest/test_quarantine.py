import re
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from errors.base.access.models import AuditEntry
from errors.console.groups.actions import resolve
from errors.console.groups.models import Triage
from errors.console.groups.tasks import follow_groups
from errors.ingest import quarantine
from errors.ingest.batches import ingest
from errors.ingest.models import QuarantinedRecord
from errors.ingest.retention import expire
from errors.ingest.sources.files.uploads import add_upload
from errors.logs.models import ErrorLog
from errors.mobile.kinds import MOBILE_LOG
from errors.mobile.models import MobileLog
from tests.support.logs import add_log, record

BROKEN = b'{"message": "m", "password": "hunter2"'


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (BROKEN, "not valid JSON"),
        (b'"hunter2"', "must be a JSON object"),
        (b'{"password": "hunter2"}', "needs a `message`"),
        (b'{"message": "m", "request_context": ["hunter2"]}', "`request_context` must be"),
        (b'{"message": "m", "raw_payload_base64": "hunter2!"}', "not valid base64"),
        (b'{"message": "hunter2", "raw_payload_base64": true}', "must be a string"),
        (b'{"message": "hunter2", "raw_payload": %b}' % (b"[" * 201 + b"]" * 201), "200 levels"),
    ],
)
def test_a_refused_record_is_kept_once_encrypted_with_a_reason_that_does_not_quote_it(actor, raw, cause):
    ingest(actor.application, [raw, raw])
    ingest(actor.application, [raw])

    [kept] = QuarantinedRecord.objects.values()
    assert cause in kept["reason"]
    assert "hunter2" not in str(kept)
    assert quarantine.reveal(actor, kept["id"]) == raw
    assert AuditEntry.objects.filter(action="quarantine.reveal").count() == 1


def test_raising_a_limit_and_resubmitting_stores_what_it_had_refused(application, api, settings, monkeypatch):
    monkeypatch.setattr(quarantine, "RECORDS_PER_CALL", 2)
    settings.MAX_PAYLOAD_BYTES = 1024**2
    ingest(application, [record(raw_payload="x" * 1_100_000), BROKEN, record(raw_payload="y" * 1_100_000)])
    assert ErrorLog.objects.count() == 0
    settings.MAX_PAYLOAD_BYTES = 2 * 1024**2

    first = api("operator").post("/api/v1/quarantine/resubmit", {"ids": None}).json()
    rest = api("operator").post("/api/v1/quarantine/resubmit", {"ids": None, "before": first["next_before"]})

    assert [first[name] + rest.json()[name] for name in ("stored", "still_refused")] == [2, 1]
    assert (first["stored"] + first["still_refused"], rest.json()["next_before"]) == (2, None)
    assert (ErrorLog.objects.count(), QuarantinedRecord.objects.count()) == (2, 1)


def test_an_admin_reads_corrects_and_stores_a_record_in_the_browser(application, browse):
    ingest(application, [BROKEN])
    page = browse()
    page.goto("/admin/quarantine/")
    assert "hunter2" not in page.content()

    page.get_by_role("button", name="Reveal").click()
    page.get_by_role("button", name="Store the corrected record").click()
    assert "not valid JSON" in page.get_by_role("alert").inner_text()
    page.get_by_label("The record").fill(BROKEN.decode() + "}")
    page.get_by_role("button", name="Store the corrected record").click()

    page.get_by_text("Nothing is in quarantine").wait_for()
    assert ErrorLog.objects.get().extra == '{"password":"[masked]"}'


def test_discarding_all_leaves_other_applications_alone(application, other_application, signed_in):
    ingest(application, [BROKEN])
    ingest(other_application, [BROKEN])
    signed_in().post("/admin/quarantine/discard/", {"all": ""})
    assert QuarantinedRecord.objects.get().application == other_application


def test_a_broken_array_is_kept_and_all_its_records_are_stored_once_it_is_corrected(api, actor):
    admin, rest = api(), b'[{"message": oops},%b]' % record()
    answer = admin.generic("POST", "/api/v1/error-logs", b"[%b,%b" % (record(), rest[1:])).json()
    assert (answer["accepted"], answer["quarantined"]) == (1, 1)
    assert "array is broken" in answer["errors"][0]["reason"]
    kept = QuarantinedRecord.objects.get()
    assert quarantine.reveal(actor, kept.pk) == rest

    def correct(content):
        return admin.generic("POST", f"/api/v1/quarantine/{kept.pk}/correct", content)

    assert [correct(content).status_code for content in (rest, b"[]")] == [422, 422]
    assert correct(b"[%b,{}]" % record()).json()["detail"].startswith("Record 2: A record needs")
    assert correct(rest.replace(b"oops", b'"oops"')).json()["stored"] == 2
    assert (ErrorLog.objects.count(), QuarantinedRecord.objects.count()) == (3, 0)


def test_opening_a_records_address_shows_its_reason_and_reveals_nothing(application, signed_in):
    ingest(application, [BROKEN])
    page = signed_in().get(f"/admin/quarantine/{QuarantinedRecord.objects.get().pk}/")

    assert page.status_code == 200
    assert "not valid JSON" in page.text
    assert ">Reveal</button>" in page.text
    assert "hunter2" not in page.text
    assert not AuditEntry.objects.filter(action="quarantine.reveal").exists()


def test_a_stored_reason_is_russian_on_a_russian_page_and_english_in_the_api(application, signed_in, api):
    ingest(application, [BROKEN, b"{}"])
    russian = {"Accept-Language": "ru"}

    page = signed_in().get("/admin/quarantine/", headers=russian).text
    rows = api().get("/api/v1/quarantine", headers=russian).json()["results"]

    assert f"ошибка на байте {len(BROKEN)}, здесь должна быть запятая" in page
    assert "В записи нужно поле" in page
    assert [row["reason"].isascii() for row in rows] == [True, True]


def test_no_reason_is_written_where_the_catalogue_would_miss_it():
    root = Path(quarantine.__file__).parents[2]
    files = [file for package in ("errors", "replay") for file in (root / package).rglob("*.py")]
    assert [file for file in files if re.search(r"""\bRefused\(\s*f?["']""", file.read_text())] == []


@pytest.mark.parametrize("address", ["/admin/quarantine/", "/admin/sources/imports/"])
def test_a_list_makes_as_many_queries_for_many_rows_as_for_one(actor, signed_in, address):
    def queries_after_adding(numbers):
        for number in numbers:
            ingest(actor.application, [b"%d" % number])
            add_upload(actor, SimpleUploadedFile("logs.json", b"{}"))
        with CaptureQueriesContext(connection) as queries:
            assert client.get(address).status_code == 200
        return len(queries)

    client = signed_in()
    assert queries_after_adding([0]) == queries_after_adding(range(1, 6))


def test_a_corrected_record_is_dated_at_its_arrival_and_reopens_nothing(application, actor):
    arrived = timezone.now() - timedelta(hours=2)
    ingest(application, [BROKEN], received_at=arrived)
    ingest(application, [BROKEN], received_at=arrived, kind=MOBILE_LOG)
    fixed = add_log(application, timestamp=None)
    follow_groups()
    resolve(actor, [fixed.group_id])

    for kept in QuarantinedRecord.objects.all():
        quarantine.correct(actor, kept.pk, record(timestamp=None))
    follow_groups()

    corrected = ErrorLog.objects.exclude(pk=fixed.pk).get()
    assert (corrected.timestamp, MobileLog.objects.get().timestamp) == (arrived, arrived)
    assert (corrected.group_id, Triage.objects.get().status) == (fixed.group_id, "resolved")


def test_a_duplicate_is_not_called_stored(application, signed_in, api, settings):
    known = record(event_id="e1", raw_payload="x" * 1_100_000)
    ingest(application, [known])
    settings.MAX_PAYLOAD_BYTES = 1024**2
    ingest(application, [BROKEN, known])
    settings.MAX_PAYLOAD_BYTES = 2 * 1024**2

    answer = api().post("/api/v1/quarantine/resubmit", {"ids": None}).json()
    address = f"/admin/quarantine/{QuarantinedRecord.objects.get().pk}/correct/"
    page = signed_in().post(address, {"content": record(event_id="e1").decode()}, follow=True)

    assert (answer["stored"], answer["duplicates"], answer["still_refused"]) == (0, 1, 1)
    assert [str(each) for each in page.context["messages"]] == ["Already stored, so not stored again: 1."]
    assert ErrorLog.objects.count() == 1


def test_equal_records_are_counted_and_kept_from_the_last_arrival(application, api):
    now = timezone.now()
    ingest(application, [BROKEN, BROKEN, b"{}"], received_at=now - timedelta(days=3))
    ingest(application, [BROKEN], received_at=now)

    expire(now - timedelta(days=1))

    [row] = api().get("/api/v1/quarantine").json()["results"]
    assert (row["copies"], row["received_at"] < row["last_received_at"]) == (3, True)
