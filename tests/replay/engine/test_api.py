import csv
import io
import json

import jwt
import pytest
from standardwebhooks import Webhook

from errors.base.access.models import AuditEntry
from errors.logs.models import LogRecovery
from replay.models import Attempt, Job
from tests.support.logs import add_log
from tests.support.replaying import add_failures, add_target, operation_of, replay, send_all
from tests.support.target import Reply

AWKWARD = '{"price": 1.10, "id": 9007199254740993, "nul": "\\u0000", "имя": ["ГРЕЧКА"]}'.encode()


def test_a_log_is_previewed_started_and_delivered_byte_for_byte(api, application, service):
    admin = api("admin")
    created = admin.post("/api/v1/replay-targets", {"service_name": "food_fastapi", "base_url": service.url})
    assert created.status_code == 201, created.json()
    log = add_log(application, raw_payload=AWKWARD, endpoint="/api/v1/fridge?a=1", correlation_id="c-1")

    job = admin.post("/api/v1/replay-jobs", {"filter": {"correlation_id": "c-1"}}).json()
    assert (job["state"], job["counts"]["pending"], job["preview"]["users"]) == ("preview", 1, 1)
    send_all()
    assert service.requests == []
    for _ in range(2):
        assert admin.post(f"/api/v1/replay-jobs/{job['id']}/start").json()["state"] == "running"
    send_all()

    [received] = service.requests
    assert (received.method, received.target, received.body) == ("POST", "/api/v1/fridge?a=1", AWKWARD)
    assert [received.headers[name] for name in ("X-Correlation-ID", "X-Replay-User", "X-Replay-Attempt")] == [
        "c-1",
        "usr_1",
        "1",
    ]
    Webhook(created.json()["signing_secret"]).verify(received.body, dict(received.headers))
    job = admin.get(f"/api/v1/replay-jobs/{job['id']}").json()
    assert (job["state"], job["counts"]["delivered"]) == ("finished", 1)
    assert LogRecovery.objects.get(log_id=log.pk).state == "recovered"
    assert "whsec_" not in admin.get("/api/v1/replay-targets").content.decode()
    operation = admin.get(f"/api/v1/operations/{operation_of(log).pk}").json()
    assert (operation["state"], operation["log_ids"]) == ("delivered", [log.pk])
    assert operation["replay_id"] == received.headers["X-Replay-Id"]
    assert [attempt["status"] for attempt in operation["history"]] == [200]


def test_a_filters_limit_takes_the_logs_that_the_list_shows(api, actor, application, service):
    add_target(actor, service.url)
    for n in range(3):
        add_log(application, raw_payload={"n": n})
    operator = api("operator")

    job = operator.post("/api/v1/replay-jobs", {"filter": {"limit": 2}}).json()
    operator.post(f"/api/v1/replay-jobs/{job['id']}/start")
    send_all()

    assert [each.json()["n"] for each in service.requests] == [1, 2]


def test_a_target_takes_back_what_it_showed(api, actor, service):
    admin, path = api("admin"), f"/api/v1/replay-targets/{add_target(actor, service.url).pk}"
    changed = admin.get(path).json() | {"concurrency": 2}

    assert admin.patch(path, changed).json() == changed
    assert admin.patch(path, changed | {"allowed_topics": ["orders"]}).status_code == 400


def test_a_patch_keeps_its_own_spelling_and_the_payloads(api, actor, application, service):
    add_target(actor, service.url)
    good = add_log(application, raw_payload=b'{"products": ["\\u0413"],  "n": 1e2, "password": "hunter2-x"}')
    bad = add_log(application, raw_payload={"products": []})
    patch = b'[{"op": "first", "path": "/products"}, {"op": "set", "path": "/n", "value": 1.10}]'
    body = b'{"log_ids": [%d, %d], "patch": ' + patch + b"}"
    operator = api("operator")

    answer = operator.post("/api/v1/replay-jobs", body % (good.pk, bad.pk), content_type="application/json")
    job = answer.json()
    assert [(skip["reason"], skip["operations"]) for skip in job["preview"]["skipped"]] == [
        ("cannot_patch", 1)
    ]
    assert b"hunter2" not in answer.content
    assert not operation_of(good).edited
    operator.post(f"/api/v1/replay-jobs/{job['id']}/start")
    send_all()

    assert [each.body for each in service.requests] == [
        b'{"products": "\\u0413",  "n": 1.10, "password": "hunter2-x"}'
    ]
    assert b"hunter2" not in operator.get(f"/api/v1/operations/{operation_of(good).pk}").content


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"filter": {}, "log_ids": [1]},
        {"filter": {"eror_code": "ERR-702"}},
        {"filter": {"q": ["a"]}},
        {"filter": {"q": "\x00"}},
        {"filter": None},
        {"filter": {"limit": 0}},
        {"filter": {"limit": "many"}},
        {"log_ids": []},
        {"log_ids": [10**30]},
        {"log_ids": [987654321]},
        {"operations": {"state": "nope"}},
        {"filter": {}, "patch": {"op": "remove"}},
        {"filter": {}, "force": True},
    ],
)
def test_a_malformed_job_is_refused_and_never_means_everything(api, body):
    assert api("admin").post("/api/v1/replay-jobs", body).status_code == 400
    assert not Job.objects.exists()


@pytest.mark.parametrize(
    "settings",
    [
        {"base_url": ""},
        {"base_url": "ftp://127.0.0.1"},
        {"timeout_seconds": 0},
        {"timeout_seconds": 10_000},
        {"timeout_seconds": "nan"},
        {"rate_per_second": "inf"},
        {"concurrency": 0},
        {"allowed_paths": ["orders"]},
        {"allowed_topics": ["orders"]},
        {"auth": {"headers": {"X-Key": "a\r\nb"}}},
        {"auth": {"jwt": "key"}},
        {"kind": "kafka"},
        {"idempotant": True},
    ],
)
def test_a_target_that_cannot_work_is_refused(api, service, settings):
    body = {"service_name": "food_fastapi", "base_url": service.url} | settings
    assert api("admin").post("/api/v1/replay-targets", body).status_code == 400


def test_a_service_that_only_checks_jwts_sees_each_user_and_its_echo_is_masked(
    api, actor, application, service
):
    key = "k" * 40

    def check(received):
        claims = jwt.decode(received.headers["Authorization"][7:], key, ["HS256"], audience="fridge")
        return Reply(
            200, {"sub": claims["sub"], "saw": [*received.headers.values(), received.json()["password"]]}
        )

    service.script = check
    auth = {"jwt": {"key": key, "claims": {"aud": "fridge"}}, "headers": {"X-Tenant": "tenant-credential"}}
    add_target(actor, service.url, auth=auth)

    replay(actor, [add_log(application, user_id="usr_7", raw_payload={"password": "hunter2-x"})])

    answer = Attempt.objects.get().answer
    assert json.loads(answer)["sub"] == "usr_7"
    stored = (
        answer
        + str(list(AuditEntry.objects.values()))
        + api("admin").get("/api/v1/replay-targets").content.decode()
    )
    assert not any(secret in stored for secret in (key, "tenant-credential", "hunter2-x", "eyJ"))


def test_both_secrets_sign_until_the_old_one_is_retired(api, actor, application, service):
    admin = api("admin")
    target = admin.post(
        "/api/v1/replay-targets", {"service_name": "food_fastapi", "base_url": service.url}
    ).json()
    url = f"/api/v1/replay-targets/{target['id']}"
    new = admin.post(f"{url}/rotate-secret").json()["signing_secret"]
    replay(actor, [add_log(application)])
    admin.post(f"{url}/retire-secret")
    replay(actor, [add_log(application)])

    during, after = service.requests
    for secret, received in ((target["signing_secret"], during), (new, during), (new, after)):
        Webhook(secret).verify(received.body, dict(received.headers))
    assert len(after.headers["webhook-signature"].split()) == 1
    assert admin.post(f"{url}/check").json()["healthy"] is True
    service.stop()
    assert admin.post(f"{url}/check").json()["healthy"] is False
    assert admin.patch(url, {"rate_per_second": None}).json()["rate_per_second"] is None
    assert admin.delete(url).status_code == 204


def test_failures_are_grouped_by_answer_and_reported(api, actor, application, service):
    service.script = lambda received: Reply(422, b"=cmd()") if received.json()["n"] < 2 else Reply()
    add_target(actor, service.url)
    job = replay(actor, add_failures(application, 5))
    engineer = api("engineer")

    [group] = engineer.get(f"/api/v1/replay-jobs/{job.pk}").json()["failures"]
    report = b"".join(engineer.get(f"/api/v1/replay-jobs/{job.pk}/report").streaming_content)

    assert (group["state"], group["reason"], group["operations"]) == ("rejected", "http_422", 2)
    rows = list(csv.DictReader(io.StringIO(report.decode("utf-8-sig"))))
    assert [(row["state"], row["answer"]) for row in rows] == [("rejected", "'=cmd()")] * 2 + [
        ("delivered", "{}")
    ] * 3


def test_roles_and_applications_are_kept_apart(api, actor, application, other_application, service):
    add_target(actor, service.url)
    log = add_log(application)
    job = replay(actor, [log])
    stranger = api("admin", other_application)
    decision = {"operation_ids": [operation_of(log).pk], "reason": "x"}

    assert api("viewer").get(f"/api/v1/replay-jobs/{job.pk}").status_code == 403
    assert api("engineer").post("/api/v1/replay-jobs", {"filter": {}}).status_code == 403
    assert (
        api("operator").post("/api/v1/replay-jobs", {"filter": {}, "force": True, "reason": "x"}).status_code
        == 403
    )
    assert stranger.post(f"/api/v1/replay-jobs/{job.pk}/cancel").status_code == 404
    assert stranger.post("/api/v1/replay-jobs", {"log_ids": [log.pk]}).status_code == 400
    assert stranger.post("/api/v1/operations/dismiss", decision).status_code == 404
    assert stranger.post("/api/v1/replay-jobs", {"filter": {}}).json()["preview"]["operations"] == 0
