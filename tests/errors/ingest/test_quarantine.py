import pytest

from errors.base.access.models import AuditEntry
from errors.ingest import quarantine
from errors.ingest.batches import ingest
from errors.ingest.models import QuarantinedRecord
from errors.logs.models import ErrorLog
from tests.support.logs import record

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
