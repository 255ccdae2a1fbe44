import json
from contextlib import closing
from threading import Thread

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import connection

from errors.base.access.actors import system_actor
from errors.base.access.audit import audit
from errors.base.access.models import AuditEntry
from errors.console.groups.actions import add_note
from errors.console.groups.following import follow_logs
from errors.console.groups.models import TRIAGE_FEED
from errors.ingest.batches import ingest
from errors.ingest.models import QuarantinedRecord
from errors.ingest.sources.files.uploads import add_upload, stop_upload
from errors.ingest.sources.tasks import import_uploads
from errors.logs.models import ErrorLog, LogGroup
from errors.mobile.kinds import MOBILE_LOG
from errors.privacy import blanking, erasing
from errors.privacy.erasing import erase_user
from errors.privacy.models import Erasure
from errors.privacy.tasks import continue_erasures
from tests.errors.privacy.dumps import tables_with
from tests.errors.privacy.workers import read_feeds
from tests.support.logs import add_log, add_logs, record
from tests.support.waiting import eventually

USER = "zarathustra"


def private_log(application, **fields):
    return add_log(
        application,
        **{
            "user_id": USER,
            "correlation_id": "private-correlation",
            "trace_id": "private-trace",
            "idempotency_key": "private-key",
            "endpoint": f"/api/v1/people/{USER}/fridge?note=private",
            "headers": {"X-Name": "private"},
            "message": "private words",
            "stack_trace": "private frame",
            "unknown_field": "private",
            "raw_payload": {"address": "private street", "password": "private password"},
        }
        | fields,
    )


@pytest.mark.parametrize("read_first", [True, False])
def test_no_table_keeps_the_user_or_their_data(actor, read_first):
    application = actor.application
    log = private_log(application)
    private_log(
        application, message=f"no fridge for {USER}", event_id="private-event", raw_payload={"a": "private"}
    )
    phone = {"correlation_id": "private-correlation", "error_details": {"system_message": "private"}}
    ingest(application, [json.dumps(phone).encode()], kind=MOBILE_LOG)
    ingest(application, [b'{"user_id": "%b", "private' % USER.encode()])
    audit(actor, "logs.export", f"user:{USER}", after={"filter": {"user_id": USER}}, reason=f"{USER} asked")
    if read_first:
        read_feeds()
        add_note(actor, log.group_id, f"Call {USER}.")
    assert len(tables_with(USER)) >= 3

    erasure = erase_user(actor, USER, reason=f"{USER} wrote to us")
    read_feeds()

    assert (erasure.stage, erasure.logs) == ("done", 2)
    assert tables_with(USER) == tables_with("private") == set()
    assert list(ErrorLog.objects.values_list("no_replay", flat=True)) == ["erased"] * 2
    assert sum(LogGroup.objects.values_list("logs", flat=True)) == 2


def test_other_users_and_applications_keep_everything(actor, other_application):
    add_log(actor.application, user_id="usr_1")
    others = [add_log(actor.application, user_id="usr_10"), add_log(other_application, user_id="usr_1")]
    ingest(actor.application, [b'{"user_id": "usr_10"', b'{"user_id": "usr_1-b"'])
    ingest(other_application, [b'{"user_id": "usr_1"'])
    untouched = ErrorLog.objects.filter(pk__in=[log.pk for log in others]).order_by("id")
    before = list(untouched.values())

    erase_user(actor, "usr_1")

    assert list(untouched.values()) == before
    assert QuarantinedRecord.objects.count() == 3
    assert LogGroup.objects.get(pk=others[0].group_id).title


def test_a_numeric_id_is_not_confused_with_other_numbers(actor):
    ingest(actor.application, [b'{"user_id": 42,', b'{"price": 42,', b"GET /?userId=42&a"])
    audit(actor, "job.start", "job 42", after={"user_id": "42", "count": 42})

    erase_user(actor, "42")

    entry = AuditEntry.objects.get(action="job.start")
    assert (entry.subject, entry.after) == ("job 42", {"user_id": "[erased]", "count": 42})
    assert QuarantinedRecord.objects.get().size == len(b'{"price": 42,')


def test_a_large_erasure_goes_on_in_the_background(actor, monkeypatch, signed_in):
    monkeypatch.setattr(erasing, "FOREGROUND_SECONDS", 0)
    monkeypatch.setattr(blanking, "LOG_BATCH", 2)
    add_logs(actor.application, [record(user_id=USER) for _ in range(10)])

    erasure = erase_user(actor, USER)
    assert "Blanking logs, 20%" in signed_in().get("/admin/data-care/").text
    assert erase_user(actor, USER) == erasure
    while continue_erasures():
        pass

    assert Erasure.objects.get().logs == 10
    assert tables_with(USER) == set()


def upload(actor, *lines):
    return add_upload(actor, SimpleUploadedFile("logs.ndjson", "\n".join(lines).encode()))


def test_an_erasure_waits_for_an_earlier_upload_and_erases_what_it_brings(actor, signed_in):
    stored = private_log(actor.application)
    theirs = json.dumps({"message": "private words", "request_context": {"user_id": USER}})
    upload(actor, theirs, '{"message": "of someone else"}', f'{{"user_id": "{USER}", "private')

    erasure = erase_user(actor, USER)
    assert (erasure.stage, ErrorLog.objects.get(pk=stored.pk).user_id) == ("imports", "")
    assert "Waiting for a file import" in signed_in().get("/admin/data-care/").text
    assert not continue_erasures(), "Waiting must leave the worker to the import."
    import_uploads()
    read_feeds()
    while continue_erasures():
        pass

    assert Erasure.objects.values_list("stage", "logs").get() == ("done", 2)
    assert tables_with(USER) == tables_with("private") == set()
    assert ErrorLog.objects.filter(message="of someone else").exists()


def test_an_erasure_waits_for_no_stopped_later_or_foreign_upload(actor, other_application):
    upload(system_actor(other_application), "{}")
    earlier = upload(actor, "{}")
    assert erase_user(actor, USER).stage == "imports"

    upload(actor, "{}")
    stop_upload(actor, earlier.pk)
    continue_erasures()

    assert Erasure.objects.get().stage == "done"


def test_a_log_that_arrives_during_an_erasure_leaves_no_id_in_any_title(actor, monkeypatch):
    monkeypatch.setattr(erasing, "FOREGROUND_SECONDS", 0)
    erasure = erase_user(actor, USER)
    while erasure.stage != "rest":
        erasure = erasing.continue_erasure(erasure, seconds=0)
    for user_id in (USER, "their_friend"):
        add_log(actor.application, user_id=user_id, message=f"no fridge for {USER}")

    assert erasing.continue_erasure(erasure, seconds=60).stage == "done"
    assert set(LogGroup.objects.values_list("title", flat=True)) == {"", "no fridge for [erased]"}


@pytest.mark.django_db(transaction=True)
def test_the_searches_that_end_an_erasure_hold_no_lock_that_folding_needs(actor):
    """They read whole tables."""
    private_log(actor.application)
    read_feeds()
    held = []

    def count_locks(execute, statement, *rest):
        if '"replay_operation"."note"::text LIKE' in statement:
            with connection.cursor() as cursor:
                cursor.execute(
                    "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
                )
                held.append(cursor.fetchone()[0])
        return execute(statement, *rest)

    with connection.execute_wrapper(count_locks):
        erase_user(actor, USER)
        while continue_erasures():
            pass

    assert held == [0]


def test_the_page_erases_only_after_a_preview_and_a_tick(application, signed_in):
    private_log(application)
    admin = signed_in()

    assert "Erase for good" in admin.post("/admin/data-care/", {"user_id": USER}).text
    admin.post("/admin/data-care/", {"user_id": USER, "reason": ""})
    assert not Erasure.objects.exists()
    admin.post("/admin/data-care/", {"user_id": USER, "reason": "", "confirmed": "on"})

    assert tables_with(USER) == set()


def test_the_api_previews_and_erases(application, api):
    private_log(application)
    admin = api()

    assert admin.post("/api/v1/erasures/preview", {"user_id": USER}).json()["logs"] == 1
    assert api("operator").post("/api/v1/erasures", {"user_id": USER}).status_code == 403
    assert admin.post("/api/v1/erasures", {"user_id": USER}).json()["percent"] == 100
    assert admin.post("/api/v1/erasures/preview", {"user_id": USER}).json()["erased_at"]


@pytest.mark.parametrize("user_id", ["", " ", "[masked]", "4111 1111 1111 1111", "a\x00", "a" * 600, ["a"]])
def test_an_id_that_could_name_many_users_or_none_is_refused(api, user_id):
    assert api().post("/api/v1/erasures", {"user_id": user_id}).status_code == 400


def test_the_command_needs_a_yes(application, capsys):
    private_log(application)
    with pytest.raises(CommandError, match="--yes"):
        call_command("erase-user", USER)
    assert tables_with(USER)

    call_command("erase-user", USER, "--yes")

    assert "Logs blanked: 1." in capsys.readouterr().out
    assert tables_with(USER) == set()


@pytest.mark.django_db(transaction=True)
def test_a_reader_in_mid_batch_stores_no_copy_afterwards(actor):
    private_log(actor.application)

    def erase():
        with closing(connection):
            erase_user(actor, USER)

    def erasure_is_waiting():
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
            return cursor.fetchone()[0]

    def slow_reader(logs):
        follow_logs(logs)
        eraser.start()
        eventually(erasure_is_waiting)

    eraser = Thread(target=erase)
    TRIAGE_FEED.read(slow_reader)
    eraser.join()
    while continue_erasures():
        pass

    assert tables_with(USER) == set()


def test_a_user_whose_id_also_stands_in_a_cookie_is_found(actor):
    add_log(actor.application, user_id="customer-20417", headers={"Cookie": "ajs_user_id=customer-20417"})

    assert erase_user(actor, "customer-20417").logs == 1
    assert tables_with("customer-20417") == set()
