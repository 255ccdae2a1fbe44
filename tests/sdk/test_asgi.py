import threading
import uuid
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest
from fastapi import APIRouter, BackgroundTasks, Depends, FastAPI, Request, Response, UploadFile
from fastapi.responses import StreamingResponse
from starlette.applications import Starlette
from starlette.routing import Route

from errata_sdk import (
    AppliedEndpoint,
    CodedError,
    ErrataMiddleware,
    correlation_id,
    current_replay,
    set_applied,
    set_user,
)
from tests.sdk.peers import OTHER_SECRET, QUESTION, payload, replay_headers, serving, until

router = APIRouter()


def sign_in():
    set_user(204)


def crash(*_):
    raise TimeoutError("internal detail")


@router.post("/items/{item_id}", dependencies=[Depends(sign_in)])
def never_reads_its_body(item_id: int):
    crash()


@router.post("/upload")
def upload(audio: UploadFile):
    raise RuntimeError(audio.filename)


@router.post("/consume")
def consume():
    raise CodedError("ERR-901")


@router.post("/status/{status}")
def answer_with(status: int):
    return StreamingResponse(iter([b"own ", b"body"]), status)


@router.post("/partly/{status}")
def partly(status: int):
    set_applied("maybe")
    return Response(status_code=status) if status else crash()


@router.post("/later")
def later(tasks: BackgroundTasks):
    tasks.add_task(crash)


@router.post("/echo")
async def echo(request: Request):
    replay = current_replay()
    return {
        "id": correlation_id(),
        "replay": replay and vars(replay),
        "body": (await request.body()).decode(),
    }


@pytest.fixture
def serve(make_errata):
    def start(**options):
        app = FastAPI()
        app.include_router(router, prefix="/api/v1")
        app.include_router(router, prefix="/shops/{shop}")
        app.mount(
            "/old", Starlette(debug=True, routes=[Route("/files/{name:path}", crash, methods=["POST"])])
        )
        app.add_api_route("/readyz", lambda: Response(status_code=503))
        app.middleware("http")(lambda request, call_next: call_next(request))
        start.errata = make_errata(**options)
        app.add_middleware(ErrataMiddleware, errata=start.errata)
        return stack.enter_context(serving(app))

    with ExitStack() as stack:
        yield start


def test_a_failure_is_answered_with_its_code_and_reported_with_the_body_nobody_read(serve, portal):
    body = b'{"price": 1.10,\t"a": 1, "a": "\xff\x00"}' * 50_000
    headers = {"X-Correlation-ID": "tap 7", "Idempotency-Key": '"k"', "X-Screen": "%D0%94%D0%BE%D0%BC"}

    response = serve(release="1.4").post("/api/v1/items/007?q=%D1%8F+%2F", content=body, headers=headers)

    assert (response.status_code, response.headers["X-Correlation-ID"]) == (503, "tap 7")
    assert response.json() == {"error_code": "ERR-904", "correlation_id": "tap 7"}
    [log] = portal.wait_for_logs()
    assert payload(log) == body
    assert "in crash" in log["stack_trace"]
    expected = {"service_name": "food", "release": "1.4", "message": "internal detail", "screen": "Дом"}
    assert log.items() >= expected.items()
    assert log["request_context"] | {"headers": None, "started_at": None} == {
        "method": "POST",
        "endpoint": "/api/v1/items/007?q=%D1%8F+%2F",
        "route": "/api/v1/items/{item_id}",
        "user_id": "204",
        "idempotency_key": '"k"',
        "headers": None,
        "started_at": None,
    }


def test_a_mounted_applications_own_error_page_gives_way_to_the_code(serve, portal):
    response = serve().post("/old/files/a.txt")

    assert (response.status_code, response.json()["error_code"]) == (503, "ERR-904")
    assert [log["exception_class"] for log in portal.wait_for_logs()] == ["TimeoutError"]


def test_a_parsed_upload_is_reported_byte_for_byte(serve, portal):
    client = serve()
    request = client.build_request(
        "POST", "/api/v1/upload", files={"audio": ("a.m4a", bytes(range(256)) * 9000)}
    )
    body = request.read()

    assert client.send(request).json()["error_code"] == "ERR-999"

    [log] = portal.wait_for_logs()
    assert (payload(log), log["http_status"]) == (body, 500)
    assert log["request_context"]["content_type"] == request.headers["Content-Type"]


def test_an_empty_body_is_replayable_and_an_oversize_one_is_never_cut(serve, portal):
    client = serve(max_body_bytes=10)

    assert client.post("/api/v1/consume").status_code == 409
    client.post("/api/v1/consume", content=iter([b"123456", b"789012"]))
    assert client.post("/api/v1/echo", content=iter([b"123456", b"789012"])).json()["body"] == "123456789012"

    empty, oversize = portal.wait_for_logs(2)
    assert empty["raw_payload"] == ""
    assert not {"raw_payload", "raw_payload_base64"} & oversize.keys()


def test_a_body_cut_short_by_a_disconnect_is_not_offered_for_replay(serve, portal):
    def interrupted():
        yield b"the first half"
        raise InterruptedError

    with pytest.raises(InterruptedError):
        serve().post("/api/v1/items/1", content=interrupted())

    [log] = portal.wait_for_logs()
    assert not {"raw_payload", "raw_payload_base64"} & log.keys()


def test_the_services_own_failing_answers_are_reported_and_reach_the_caller_unchanged(serve, portal):
    client = serve()
    client.get("/readyz")
    for status in (200, 400, 429, 401, 404, 500, 503):
        response = client.post(f"/api/v1/status/{status}", content=b"sent")
        assert (response.status_code, response.text) == (status, "own body")

    logs = portal.wait_for_logs(6)
    assert [(log["http_status"], log.get("error_code"), log.get("raw_payload_base64")) for log in logs] == [
        (400, None, "c2VudA=="),
        (429, None, None),
        (401, "ERR-401", None),
        (404, None, "c2VudA=="),
        (500, "ERR-999", "c2VudA=="),
        (503, "ERR-999", "c2VudA=="),
    ]


def test_a_failure_after_the_answer_gets_no_code_that_could_promise_a_rollback(make_errata, portal):
    app = FastAPI()
    app.include_router(router)
    app.add_middleware(ErrataMiddleware, errata=make_errata())
    with serving(app) as client:
        assert client.post("/later").status_code == 200

        [log] = portal.wait_for_logs()
    assert (log["error_code"], log["http_status"], log["exception_class"]) == ("ERR-999", 200, "TimeoutError")
    assert log["applied"] == "yes"
    assert portal.wait_for_successes()[0]["started_at"] == log["request_context"]["started_at"]


def test_the_answer_says_whether_the_work_is_lost_or_may_be_applied(serve, portal):
    client = serve()
    expected = {"items/1": "lost", "status/500": "lost", "status/404": None, "status/400": None}
    expected |= {"partly/0": "maybe", "partly/503": "maybe", "partly/400": "maybe", "partly/200": None}

    said = {path: client.post(f"/api/v1/{path}").headers.get("Errata-Applied") for path in expected}

    assert said == expected
    assert [log.get("applied") for log in portal.wait_for_logs(7)] == [None] * 4 + ["maybe"] * 3


def test_the_originals_headers_are_reported_with_a_seed(serve, portal):
    sent = [("If-Match", '"7"'), ("X-Tenant-ID", "a"), ("X-Own", "1"), ("X-Own", "2"), ("Cookie", "a=b")]

    serve().post("/api/v1/consume", headers=sent)

    headers = portal.wait_for_logs()[0]["request_context"]["headers"]
    assert headers.items() >= {"if-match": '"7"', "x-tenant-id": "a", "x-own": "1,2"}.items()
    assert (len(headers["errata-seed"]), "host" in headers, "cookie" in headers) == (32, True, False)


@pytest.mark.parametrize("is_async", [False, True])
def test_the_portals_signed_question_is_answered_for_each_operation(make_errata, portal, is_async):
    def check(operation):
        assert (operation.headers, operation.first_at.year) == ({"x-tenant": "a"}, 2027)
        return {"done": True, "lost": False, "odd": "yes"}[operation.idempotency_keys[0]]

    async def check_async(operation):
        return check(operation)

    app = FastAPI()
    app.add_route("/applied", AppliedEndpoint(check_async if is_async else check), methods=["POST"])
    app.add_middleware(ErrataMiddleware, errata=make_errata())
    with serving(app) as client:
        answer = client.post("/applied", content=QUESTION, headers=replay_headers("/applied", QUESTION))
        unsigned = client.post("/applied", content=QUESTION)
        malformed = client.post("/applied", content=b"[1]", headers=replay_headers("/applied", b"[1]"))

    assert answer.json() == {"applied": {"done": "yes", "lost": "no", "odd": "unknown", "raises": "unknown"}}
    assert (unsigned.status_code, malformed.status_code, portal.successes) == (401, 400, [])


@pytest.mark.parametrize(("signs_headers", "status"), [(True, 401), (False, 200)])
def test_a_tenant_must_be_signed_unless_the_portal_is_too_old_to(serve, portal, signs_headers, status):
    portal.replay_rules = portal.replay_rules if signs_headers else None
    client, headers = serve(), replay_headers("/api/v1/echo", b"", signed={"x-org": "a"})
    unsigned = replay_headers("/api/v1/echo", b"") | {"X-Org": "a"}

    assert client.post("/api/v1/echo", headers=headers).status_code == 200
    assert client.post("/api/v1/echo", headers=[("x-org", "b"), *headers.items()]).status_code == 401
    assert client.post("/api/v1/echo", headers=unsigned).status_code == status


def test_credentials_never_reach_the_spool(serve, portal):
    portal.refusal = (503, {}, b"")
    names = [
        "Authorization",
        "Cookie",
        "X-Api-Key",
        "X-Our-Own-Pass",
        "X-Shop-Token",
        "X-CSRFToken",
        "X-Door",
    ]
    client = serve(extra_headers=["X-Partition-Key"], secret_headers=["X-Door"])
    headers = {"X-Partition-Key": "tenant-9", "X-Upstream": "Bearer hunter2"} | dict.fromkeys(
        names, "hunter2"
    )

    client.post("/api/v1/items/1", headers=headers)
    client.post("/api/v1/echo", headers=headers)

    until(lambda: len(serve.errata.spool))
    serve.errata.close(timeout_seconds=60)
    on_disk = b"".join(path.read_bytes() for path in serve.errata.spool.path.parent.rglob("*.*"))
    assert b"/api/v1/echo" in on_disk
    assert b"tenant-9" in on_disk
    assert b"hunter2" not in on_disk


def test_a_stalled_disk_holds_up_no_answer(serve, portal, monkeypatch):
    monkeypatch.setattr("errata_sdk.asgi.SAVE_SECONDS", 0.01)
    client, disk = serve(), threading.Event()
    put = serve.errata.spool.put
    monkeypatch.setattr(
        serve.errata.spool, "put", lambda *args, **kwargs: (disk.wait(), put(*args, **kwargs))
    )
    try:
        assert [client.post("/api/v1/consume").status_code for _ in range(3)] == [409] * 3
    finally:
        disk.set()

    assert len(portal.wait_for_logs(3)) == 3


def test_a_missing_or_unusable_correlation_id_is_replaced(serve):
    client = serve()
    for headers in ({}, {"X-Correlation-ID": "x" * 5000}, {"X-Correlation-ID": b"\xff"}):
        response = client.post("/api/v1/echo", headers=headers)

        assert response.json()["id"] == response.headers["X-Correlation-ID"]
        assert uuid.UUID(response.json()["id"]).version == 4


def test_attempts_are_counted_by_route_template(serve, portal):
    client = serve(environment="staging")
    for path in [
        "/api/v1/items/1",
        "/api/v1/items/2",
        "/shops/77/items/77",
        "/old/files/a/b.txt",
        "/nowhere",
    ]:
        client.post(path)
    client.post("/api/v1/echo", headers=replay_headers("/api/v1/echo", b""))
    client.options("/api/v1/echo")
    client.get("/readyz")

    serve.errata.close()

    totals = {}
    for count in portal.counts:
        totals[count["endpoint"]] = totals.get(count["endpoint"], 0) + count["attempts"]
    assert totals == {
        "/api/v1/items/{item_id}": 2,
        "/shops/{shop}/items/{item_id}": 1,
        "/old/files/{name}": 1,
        "/nowhere": 1,
    }
    assert {count["environment"] for count in portal.counts} == {"staging"}


def test_a_signed_replay_runs_as_its_user_and_its_failure_carries_the_replay_id(serve, portal):
    client, body = serve(), "гречка".encode()
    echo_target, failing_target = "/api/v1/echo?q=%D1%8F", "/api/v1/consume"

    echoed = client.post(
        echo_target, content=body, headers=replay_headers(echo_target, body, user="Анна")
    ).json()
    client.post(failing_target, content=body, headers=replay_headers(failing_target, body))

    assert (echoed["replay"], echoed["body"]) == ({"id": "r-1", "user": "Анна"}, "гречка")
    [log] = portal.wait_for_logs()
    assert (log["replay_id"], log["request_context"]["user_id"]) == ("r-1", "usr_204")


def test_unsigned_replay_headers_are_ignored_and_a_wrong_signature_is_refused(serve, portal):
    client, unsigned = serve(), {"X-Replay-Id": "r-1", "X-Replay-User": "admin"}

    assert client.post("/api/v1/echo", headers=unsigned).json()["replay"] is None
    refused = client.post("/api/v1/echo", headers=replay_headers("/api/v1/echo", b"", secrets=[OTHER_SECRET]))
    client.post("/api/v1/consume", headers=unsigned)

    assert refused.status_code == 401
    assert "signature does not match" in refused.json()["detail"]
    [log] = portal.wait_for_logs()
    assert "replay_id" not in log
    assert "x-replay-id" not in log["request_context"]["headers"]
    assert "user_id" not in log["request_context"]


def test_a_failure_after_the_answer_leaves_the_connection_open_for_the_next_request(serve, portal, caplog):
    address = serve().base_url
    with closing(HTTPConnection(address.host, address.port)) as connection:
        connection.request("POST", "/api/v1/later", b"")
        connection.getresponse().read()
        portal.wait_for_logs()
        until(lambda: "failed after its answer" in caplog.text)

        connection.request("POST", "/api/v1/partly/200", b"")

        assert connection.getresponse().status == 200
