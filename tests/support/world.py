"""One of everything in an application, made the way users make it.

Every text that a user supplies holds MARKUP. Most also hold OURS, which no other application may see, and
messages, stack traces, payloads and user ids hold PRIVATE, which no viewer may see.
"""

from contextlib import contextmanager
from datetime import timedelta
from types import SimpleNamespace

from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from django.utils.module_loading import autodiscover_modules

from errors.base.scheduling.tasks import JOBS
from errors.ingest.batches import ingest
from errors.mobile.records import SECTIONS
from tests.support.logs import add_log, record
from tests.support.phones import add_phone_log
from tests.support.replaying import operation_of, preview, replay
from tests.support.target import LedgerTarget, Reply

MARKUP = "\"'><x-mark x-mark=1>"
OURS = "qours"
PRIVATE = "qprivate"


def ours(label):
    return f"{label}.{OURS}{MARKUP}"


def private(label):
    return ours(f"{label}.{PRIVATE}")


SERVICE = ours("service")
# These go into addresses, and a page may repeat its own address to anyone.
USER = f"user.{PRIVATE}{MARKUP}"
CORRELATION = f"tap{MARKUP}"
UNREGISTERED = f"ODD{MARKUP}"
PHONE_TEXTS = [
    name for members in SECTIONS.values() for name, read in members.items() if read.__name__ == "_text"
]


def work():
    """What the workers would have done by now."""
    autodiscover_modules("tasks")
    for _ in range(2):
        for job in JOBS.values():
            job.work()


@contextmanager
def built_world(actor, admin):
    """Ids are named as in the URL patterns. Every outgoing address leads to `world.service`."""
    with LedgerTarget() as service:
        made = SimpleNamespace(service=service)

        def send(path, body=None, method="post", **options):
            answer = getattr(admin, method)(f"/api/v1/{path}", body, **options)
            assert answer.status_code < 300, (path, answer.content)
            return answer.json()

        _settings(made, send)
        _registry(made, send)
        _logs(made, actor.application)
        _replays(made, actor)
        work()
        _notes(made, send)
        made.preview_version = send(f"replay-jobs/{made.preview_id}", method="get")["version"]
        made.etag = admin.get(f"/api/v1/error-codes/{made.code}").headers["ETag"]
        made.edit_id = send("registry/history", method="get")["results"][0]["id"]
        yield made


def _settings(made, send):
    url, metric = made.service.url, {"name": ours("metric"), "description": ours("about"), "kind": "count"}
    send("application", {"masked_keys": [ours("masked")]}, "patch")
    made.key_id = send("keys", {"role": "ingest", "name": ours("key")})["id"]
    for roles in (["viewer"], []):
        made.former_username = send("people", {"username": "fyodor", "roles": roles})["username"]
    made.username = send("people", {"username": "olga", "roles": ["engineer"]})["username"]
    made.slug = send("metrics", metric | {"slug": "losses", "all_failures": True})["slug"]
    made.target_id = send(
        "replay-targets", {"service_name": SERVICE, "base_url": url, "environments": [ours("environment")]}
    )["id"]
    made.channel_id = send("alert-channels", {"medium": "webhook", "name": ours("channel"), "url": url})["id"]
    made.threshold_id = send("alert-thresholds", {"metric": made.slug, "direction": "above", "value": 1})[
        "id"
    ]
    source = {"service_name": SERVICE, "topics": [OURS], "bootstrap_servers": url.removeprefix("http://")}
    made.source_id = send("dead-letter-sources", source | {"enabled": False})["id"]
    file = SimpleUploadedFile(f"{OURS}<x-mark>.ndjson", record(message=private("imported")))
    made.upload_id = send("imports", {"file": file}, format="multipart")["id"]


def _registry(made, send):
    texts = {language: {"title": ours("title"), "message": ours("text")} for language in ("ru", "en")}
    inside = {
        "description": ours("about"),
        "owner": ours("owner"),
        "runbook": f"javascript:{ours('runbook')}",
    }
    made.code, made.other = "ERR-702", "1.0.0"
    send(f"error-codes/{made.code}", inside | {"texts": texts}, "patch")
    made.version = send("releases", {"version": "7.7.7", "note": ours("note")})["version"]
    send(f"error-codes/{made.code}", {"description": ours("draft")}, "patch")


def _logs(made, application):
    def failure(label, **fields):
        plain = ("exception_class", "environment", "release", "screen", "trace_id")
        everything = {name: ours(name) for name in plain} | {
            "service_name": SERVICE,
            "user_id": USER,
            "correlation_id": CORRELATION,
            "route": f"/{ours('route')}",
            "endpoint": f"/orders?note={ours('query')}",
            "headers": {ours("header"): ours("value")},
            "message": private("message"),
            "stack_trace": private("stack"),
            "raw_payload": {private("name"): private(label), "password": "hunter2-long"},
            ours("unknown"): ours("extra"),
        }
        return add_log(application, **everything | fields)

    made.doubtful = failure("doubtful", timestamp=timezone.now() - timedelta(minutes=9))
    made.rejected = failure("rejected", timestamp=timezone.now() - timedelta(minutes=8))
    made.waiting, made.twin = failure("waiting"), failure("waiting")
    odd = {
        name: ours(name) for name in ("method", "content_type", "idempotency_key", "event_id", "timestamp")
    }
    made.odd = failure("odd", error_code=UNREGISTERED, replay_id=ours("replay"), **odd)
    made.dismissed = failure("dismissed")
    traced = f'File "{private("file")}.py", line 1, in {private("function")}'.replace(MARKUP, "<x-mark>")
    made.merged = failure("merged", stack_trace=f"{traced}\n    {private('source')}\n{private('heading')}")
    failure("erased", user_id="leaving")
    made.log_id, made.group_id = made.doubtful.pk, made.doubtful.group_id
    phone = {name: ours(name) for name in PHONE_TEXTS} | {"system_message": private("phone")}
    made.mobile_log_id = add_phone_log(application, correlation_id=CORRELATION, **phone).pk
    assert ingest(application, [f'{{"message": {private("broken")}'.encode()]).errors
    made.correlation_id = CORRELATION


def _replays(made, actor):
    answer = {"detail": private("answer")}
    made.service.queue(Reply(500, answer), Reply(422, answer))
    made.job_id = replay(actor, [made.doubtful, made.rejected]).pk
    made.preview_id = preview(actor, [made.waiting]).pk
    doubtful, rejected, waiting = map(operation_of, (made.doubtful, made.rejected, made.waiting))
    assert (doubtful.state, rejected.state) == ("in_doubt", "rejected")
    made.operation_id, made.rejected_id, made.waiting_id = doubtful.pk, rejected.pk, waiting.pk


def _notes(made, send):
    made.dismissed_id = operation_of(made.dismissed).pk
    send("operations/dismiss", {"operation_ids": [made.dismissed_id], "reason": ours("reason")})
    send(f"groups/{made.group_id}/notes", {"text": ours("note")})
    send("groups/merge", {"ids": [made.group_id, made.merged.group_id]})
    send(
        f"groups/{made.group_id}", {"tracker_url": f"https://tracker/{ours('bug').replace(' ', '')}"}, "patch"
    )
    made.rule_id = send("ignore-rules", {"message": private("ignored"), "note": ours("why")})["id"]
    send(
        f"operations/{made.rejected_id}/edit",
        {"patch": [{"op": "add", "path": "/a", "value": private("edit")}]},
    )
    made.view_id = send("saved-views", {"name": ours("view"), "parameters": {"service_name": SERVICE}})["id"]
    made.erasure_id = send("erasures", {"user_id": "leaving", "reason": ours("reason")})["id"]
    send(f"alert-channels/{made.channel_id}/test")
    made.delivery_id = send("alert-deliveries", method="get")["results"][0]["id"]
    made.record_id = send("quarantine", method="get")["results"][0]["id"]
    made.alert_id = send("alerts?kind=new_group", method="get")["results"][0]["id"]
