"""The whole database before and after an erasure, for each shape of id and a neighbour who resembles it."""

import json
import re
from datetime import timedelta
from urllib.parse import quote

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from errors.base.access.audit import audit
from errors.base.access.people import set_roles
from errors.console.groups.actions import add_note
from errors.console.logs.saved_views import save_view
from errors.ingest.batches import ingest
from errors.ingest.sources.files.uploads import add_upload, stop_upload
from errors.privacy.erasing import continue_erasure, erase_user, preview_erasure
from errors.reporting.metrics.kinds import OPERATION_COUNT
from replay.jobs.previews import preview_job
from replay.jobs.selections import Selection
from replay.operations.decisions import dismiss
from replay.operations.editing import Edit, edit_operation
from replay.successes.kinds import SUCCESS
from tests.errors.privacy.dumps import dump, tables_with
from tests.errors.privacy.workers import read_feeds
from tests.support.logs import add_log
from tests.support.phones import add_phone_log
from tests.support.replaying import operation_of

# The table whose changed rows each line of the preview counts.
COUNTED = {
    "logs": "fact_error_logs",
    "mobile_logs": "mobile_log",
    "operations": "replay_operation",
    "successes": "replay_success",
    "jobs": "replay_job",
    "groups": "log_group",
    "affected_users": "group_user",
    "notes": "group_event",
    "saved_views": "saved_view",
    "uploads": "sources_upload",
    "quarantine": "ingest_quarantinedrecord",
    "audit": "access_auditentry",
}


def leave_traces(actor, user_id, words):
    """Something of one user in each place. All that is theirs alone has `words`."""
    application, in_url = actor.application, quote(user_id, safe="")
    own = {
        "user_id": user_id,
        "service_name": words[-3:],
        "endpoint": f"/api/v1/people/{in_url}/cart?{words}",
    }
    log = add_log(
        application,
        **own,
        correlation_id=f"{words}-request",
        screen=f"Profile/{user_id}",
        message=f"{words} of {user_id}",
        headers={"X-Name": words, "Host": f"{words}.example.com"},
        raw_payload={"address": words, "password": f"{words} password"},
    )
    edited = add_log(application, **own, message=words, raw_payload={"street": words})
    add_phone_log(application, correlation_id=log.correlation_id, system_message=words)
    add_phone_log(
        application,
        user_id=int(user_id) if user_id.isdigit() else user_id,
        screen=f"Profile/{user_id}",
        action=f"open {user_id}",
        system_message=words,
    )
    add_phone_log(application, url=f"https://shop.test/users/{in_url}/cart", system_message=words)
    add_phone_log(application, screen=f"users/{user_id}", system_message=f"{words} for user {user_id}")
    ingest(application, [json.dumps({"user_id": user_id, "words": words}).encode()[:-1]])
    minute = (timezone.now() - timedelta(minutes=5)).isoformat()
    count = {
        "service_name": "web",
        "endpoint": f"/users/{in_url}/{words[-3:]}",
        "minute": minute,
        "attempts": 3,
    }
    ingest(application, [json.dumps(count).encode()], kind=OPERATION_COUNT)
    success = {
        "service_name": "web",
        "started_at": minute,
        "method": "PUT",
        "path": "/cart",
        "user_id": user_id,
    }
    ingest(application, [json.dumps(success | {"body_sha256": "0" * 64}).encode()], kind=SUCCESS)
    read_feeds()
    add_note(actor, log.group_id, f"Call user {user_id}.")
    save_view(actor, name=words[-3:], parameters={"user_id": user_id})
    stop_upload(actor, add_upload(actor, SimpleUploadedFile(f"user {user_id}.csv", b"a")).pk)
    edit_operation(actor, operation_of(edited).pk, Edit(text=json.dumps({"street": f"new {words}"}).encode()))
    dismiss(actor, [operation_of(log).pk], f"user {user_id} asked")
    preview_job(actor, Selection(filter={"user_id": user_id}), wait_seconds=60)
    audit(actor, "log.export", "csv", after={"q": f"user:{user_id}"})


def changed(before, after):
    return {table: len(rows - after[table]) for table, rows in before.items() if rows - after[table]}


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("user_id", "neighbour"),
    [("anna", "anna.k"), ("412", "900"), ("bob", "bob_s"), ("мария@почта.рф", "я.мария@почта.рф")],
)
def test_nothing_of_the_user_is_left_and_nothing_else_changes(actor, api, user_id, neighbour):
    application = actor.application
    leave_traces(actor, neighbour, "neighbourly")
    lookalike = add_log(application, user_id=neighbour, raw_payload={"store_id": 412})
    add_phone_log(application, user_id=neighbour, store_id=412, build_number="412", system_message="412 left")
    add_note(actor, lookalike.group_id, "Lost 412 orders")
    User.objects.create_user("anna")
    set_roles(actor, "anna", ["viewer"])
    read_feeds()
    others = dump()
    leave_traces(actor, user_id, "private")
    api("metrics").get("/metrics")
    before = dump()

    preview = preview_erasure(actor, user_id)
    assert dump() == before
    assert continue_erasure(
        erase_user(actor, user_id, reason=f"{user_id} wrote to us"), seconds=60
    ).finished_at
    after = dump()

    spellings = "|".join(map(re.escape, {user_id, quote(user_id, safe=""), json.dumps(user_id)[1:-1]}))
    # A row's number may be the same as an id, and so may a part of a time or of a hash.
    is_named = re.compile(rf"(?<![\w.%:-])(?:{spellings})(?![\w-]|\.\w{{1,2}}\b)".encode()).search
    left = {
        (table, value)
        for table, rows in after.items()
        for row in rows - others[table]
        for value in row
        if is_named(value) and not value.isdigit() and table != "search_segment"
    }
    assert left == set()
    assert tables_with("private") == set()
    assert {
        table: lost for table, rows in others.items() if (lost := (rows & before[table]) - after[table])
    } == {}
    assert {place: preview.changes[place] for place in COUNTED} == {
        place: changed(before, after).get(table, 0) for place, table in COUNTED.items()
    }
    assert all(preview.changes[place] for place in COUNTED)
    assert not any(preview_erasure(actor, user_id).changes.values())
