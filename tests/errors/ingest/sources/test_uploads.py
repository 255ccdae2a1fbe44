import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError
from playwright.sync_api import expect

from errors.ingest.sources.files import importer, reading
from errors.ingest.sources.models import UploadPart
from errors.ingest.sources.tasks import import_uploads
from errors.logs.models import ErrorLog
from tests.support.refusals import REFUSED, refusing_some_logs

CONTENT = b'{"message": "same", "raw_payload": {"password": "hunter2-secret"}}\n' * 5 + b"{broken\n"


@pytest.fixture
def admin(api):
    return api()


@pytest.fixture
def upload(admin, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_RECORDS", 2)

    def send(content=CONTENT):
        answer = admin.post("/api/v1/imports", {"file": SimpleUploadedFile("a.ndjson", content)}, "multipart")
        assert answer.status_code == 202
        return f"/api/v1/imports/{answer.json()['id']}"

    return send


def test_an_upload_is_kept_sealed_and_only_until_it_is_imported(admin, upload):
    address = upload()
    assert b"hunter2" not in bytes(UploadPart.objects.get().content)

    assert (import_uploads(), import_uploads()) == (True, False)

    done = admin.get(address).json()
    assert (done["state"], done["percent"], done["accepted"], done["quarantined"]) == ("finished", 100, 5, 1)
    assert done["refusals"][0]["index"] == 5
    assert not UploadPart.objects.exists()


def test_an_interrupted_import_goes_on_from_its_last_commit(admin, upload, monkeypatch):
    address = upload()
    monkeypatch.setattr(importer, "MAX_TURN_SECONDS", 0)
    import_uploads()
    assert admin.get(address).json()["accepted"] == 2

    def outage(_):
        raise OperationalError

    with monkeypatch.context() as patch:
        patch.setattr(importer, "store_usable", outage)
        with pytest.raises(OperationalError):
            import_uploads()
    while import_uploads():
        pass

    done = admin.get(address).json()
    assert (done["state"], done["accepted"], done["duplicates"]) == ("finished", 5, 0)


def test_a_stopped_or_unreadable_upload_leaves_no_bytes_behind(admin, upload):
    stopped, unreadable = upload(), upload(b"some,other\nkind,of file")

    assert admin.post(f"{stopped}/stop").json()["state"] == "stopped"
    import_uploads()

    assert "header" in admin.get(unreadable).json()["problem"]
    assert not UploadPart.objects.exists()
    assert not ErrorLog.objects.exists()


def test_an_upload_that_is_no_form_is_told_how_to_send_it(admin):
    assert "curl -F" in admin.post("/api/v1/imports", {"file": "x"}).json()["detail"]
    for content_type in ("multipart/form-data", "multipart/form-data; boundary=b"):
        assert admin.generic("POST", "/api/v1/imports", b"junk", content_type).status_code == 400


def test_an_admin_uploads_a_file_from_the_sources_page_and_watches_it_finish(browse):
    page = browse()
    page.goto("/admin/sources/")
    page.get_by_role("link", name="Upload a file").click()
    page.get_by_label("File").set_input_files(
        {"name": "a.ndjson", "mimeType": "text/plain", "buffer": CONTENT}
    )
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#imports")).to_contain_text("Waiting", timeout=30_000)

    import_uploads()

    expect(page.locator("#imports")).to_contain_text("New logs: 5", timeout=30_000)


def test_a_record_that_postgresql_refuses_does_not_stop_an_import(admin, upload):
    address = upload(b'{"message": "%b"}\n' % REFUSED.encode() + CONTENT)
    with refusing_some_logs():
        import_uploads()

    done = admin.get(address).json()
    assert (done["state"], done["accepted"], done["quarantined"]) == ("finished", 5, 2)
