"""What is dated before an erasure and arrives after it."""

import json
from contextlib import closing
from datetime import timedelta
from threading import Event, Thread

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.utils import timezone

from errors.ingest.batches import Batch, ingest, store
from errors.ingest.intake import Arrival
from errors.ingest.kinds import SERVER_LOG
from errors.ingest.models import ErasedId
from errors.ingest.rules import Rules
from errors.ingest.sources.files.uploads import add_upload
from errors.ingest.sources.inbox.draining import INBOX_ROW
from errors.ingest.sources.sentry.logs import SERVER_EVENT
from errors.ingest.sources.tasks import import_uploads
from errors.logs.models import ErrorLog, LogGroup
from errors.mobile.sentry import PUBLIC_EVENT
from errors.privacy import erasing, expiry, steps
from errors.privacy.erasing import continue_erasure, erase_user, preview_erasure
from errors.reporting.metrics.kinds import OPERATION_COUNT
from errors.reporting.metrics.models import AttemptSeries
from replay.deadletters.kinds import DEAD_LETTER, Consumed, pack
from tests.errors.privacy.dumps import tables_with
from tests.errors.privacy.workers import read_feeds
from tests.support.logs import add_log, add_logs, record
from tests.support.phones import add_phone_log

USER = "maria.k"
THEN = timezone.now() - timedelta(hours=1)


def late(**fields):
    theirs = {
        "user_id": USER,
        "endpoint": f"/api/v1/users/{USER}",
        "raw_payload": {"password": "private-pin"},
    }
    return record(**theirs | {"timestamp": THEN, "message": "private words", "screen": USER} | fields)


def as_json(**members):
    return json.dumps(members).encode()


def dead_letter():
    headers = (("X-User-Id", USER.encode()), ("X-Exception-Message", b"private"))
    place = {
        "service_name": "voice",
        "origin_topic": "voice",
        "topic": "voice-dlq",
        "partition": 0,
        "offset": 1,
    }
    return pack(
        Consumed(**place, timestamp=int(THEN.timestamp() * 1000), key=None, value=b"private", headers=headers)
    )


@pytest.mark.parametrize(
    ("kind", "raw"),
    [
        (SERVER_LOG, late()),
        (
            INBOX_ROW,
            as_json(timestamp=str(THEN), message="private", request_context=f'{{"user_id": "{USER}"}}'),
        ),
        (SERVER_EVENT, as_json(timestamp=THEN.timestamp(), message="private", user={"id": USER})),
        (PUBLIC_EVENT, as_json(timestamp=THEN.timestamp(), message=f"private words of {USER}")),
        (DEAD_LETTER, dead_letter()),
    ],
    ids=["http", "inbox", "sentry", "public sentry", "kafka"],
)
def test_a_log_is_counted_and_erased_whichever_way_it_comes(actor, other_application, kind, raw):
    erase_user(actor, USER)

    assert ingest(actor.application, [raw], kind=kind).accepted == 1
    assert ingest(actor.application, [raw], kind=kind).duplicates == 1
    read_feeds()

    assert tables_with(USER) == tables_with("private") == set()
    ingest(other_application, [raw], kind=kind)
    assert tables_with(USER)


def test_a_later_upload_brings_nothing_back(actor):
    erase_user(actor, USER)

    add_upload(actor, SimpleUploadedFile("logs.ndjson", late()))
    import_uploads()

    assert ErrorLog.objects.get().no_replay == "erased"
    assert tables_with(USER) == tables_with("private") == set()


def test_a_log_that_was_read_before_the_erasure_is_erased_when_it_is_stored(actor):
    batch = Batch([late()], SERVER_LOG, Arrival(Rules(actor.application), "http", timezone.now()))
    erase_user(actor, USER)

    store([batch])

    assert tables_with(USER) == tables_with("private") == set()


def test_newer_logs_and_other_users_logs_are_kept_with_their_title(actor):
    erase_user(actor, USER)
    newer, others = (
        late(timestamp=timezone.now()),
        late(user_id="maria.kh", endpoint="/users/maria.kh", screen=""),
    )

    logs = add_logs(actor.application, [late(), newer, others])
    add_logs(actor.application, [late()])

    assert [log.user_id for log in logs] == ["", USER, "maria.kh"]
    assert list(LogGroup.objects.values_list("title", "logs")) == [("private words", 4)]


def test_a_live_log_costs_no_query_of_its_own(actor):
    erase_user(actor, USER)
    add_log(actor.application)
    batch = Batch([record()], SERVER_LOG, Arrival(Rules(actor.application), "http", timezone.now()))

    statements = []
    with connection.execute_wrapper(
        lambda execute, sql, *rest: statements.append(sql) or execute(sql, *rest)
    ):
        store([batch])

    assert len([sql for sql in statements if sql != "DISCARD PLANS"]) == 1


@pytest.mark.parametrize(
    ("user_id", "fields"),
    [
        (USER, {"correlation_id": "private-request"}),
        (USER, {"url": f"/users/{USER}/orders"}),
        (USER, {"action": f"open {USER}", "screen": f"Profile/{USER}"}),
        ("412", {"user_id": 412}),
        ("412", {"url": "/orders?userId=412"}),
        ("анна мария", {"context": {"user": {"id": "анна мария"}}}),
    ],
)
def test_a_phones_log_is_erased_by_what_links_it_to_the_user(actor, user_id, fields):
    add_log(actor.application, user_id=user_id, correlation_id="private-request")
    erase_user(actor, user_id)

    theirs = add_phone_log(actor.application, timestamp=THEN, system_message="private", **fields)
    assert (theirs.extra, tables_with("private"), tables_with(USER)) == ("", set(), set())

    newer = add_phone_log(actor.application, system_message="kept", **fields)
    others = add_phone_log(
        actor.application, timestamp=THEN, system_message="kept", **fields | {"user_id": 900}
    )
    stranger = add_phone_log(actor.application, timestamp=THEN, system_message="kept", store_id=412)
    assert [log.system_message for log in (newer, others, stranger)] == ["kept"] * 3


def test_a_late_server_log_takes_its_phone_logs_with_it(actor):
    erase_user(actor, USER)
    phone = {"timestamp": THEN, "correlation_id": "private-request"}

    add_phone_log(actor.application, **phone, system_message="private, and before it")
    add_logs(actor.application, [late(correlation_id="private-request")])
    add_phone_log(actor.application, **phone, system_message="private, and after it")

    assert tables_with("private") == set()


def test_a_correlation_id_that_users_share_erases_no_phone_log(actor):
    for user_id in (USER, "boris"):
        add_log(actor.application, user_id=user_id, correlation_id="unknown")
    add_phone_log(actor.application, correlation_id="unknown", system_message="of someone")

    assert preview_erasure(actor, USER).changes["mobile_logs"] == 0
    erase_user(actor, USER)

    assert tables_with("of someone") == {"mobile_log"}


def test_a_late_count_loses_the_id(actor):
    erase_user(actor, USER)
    count = as_json(service_name="web", endpoint=f"/carts/{USER}", minute=THEN.isoformat(), attempts=2)

    ingest(actor.application, [count], kind=OPERATION_COUNT)

    assert list(AttemptSeries.objects.values_list("route", "attempts")) == [("/carts/{id}", 2)]


def test_the_hashes_expire_with_retention(actor):
    add_log(actor.application, user_id=USER)
    erase_user(actor, USER)

    expiry.expire_erased_ids(THEN)
    # The user, and their correlation id in both letter cases.
    assert ErasedId.objects.count() == 3
    expiry.expire_erased_ids(timezone.now())

    assert not ErasedId.objects.exists()
    assert preview_erasure(actor, USER).erased_at is None


@pytest.mark.django_db(transaction=True)
def test_an_erasure_waits_for_a_commit_that_began_before_it(actor, monkeypatch):
    monkeypatch.setattr(erasing, "FOREGROUND_SECONDS", 0)
    monkeypatch.setattr(steps, "WRITE_WAIT_SECONDS", 0)
    add_log(actor.application)
    written, may_commit = Event(), Event()

    def slow_commit():
        with closing(connection), transaction.atomic():
            ingest(actor.application, [late()])
            written.set()
            may_commit.wait(60)

    sender = Thread(target=slow_commit)
    sender.start()
    written.wait(60)
    erasure = erase_user(actor, USER)
    for _ in range(2 * len(steps.steps())):
        erasure = continue_erasure(erasure, seconds=0)
    stage = erasure.stage
    may_commit.set()
    sender.join()

    assert (stage, continue_erasure(erasure, seconds=60).stage) == ("rest", "done")
    assert tables_with(USER) == tables_with("private") == set()
