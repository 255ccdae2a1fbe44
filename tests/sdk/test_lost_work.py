"""What the SDK reports, the real portal turns into the right decisions."""

import gzip

from fastapi import BackgroundTasks, FastAPI, Request

from errata_sdk import AppliedEndpoint, Errata, ErrataMiddleware, current_replay, set_applied, set_user
from errors.logs.models import ErrorLog
from replay.asking.settling import ask_now
from replay.successes.models import Success
from tests.sdk.peers import serving
from tests.support.ports import free_port
from tests.support.replaying import counts, replay, skipped
from tests.support.waiting import eventually


def shop(errata, replayed):
    app = FastAPI()
    app.add_middleware(ErrataMiddleware, errata=errata)
    was_applied = AppliedEndpoint(lambda operation: operation.endpoint == "/orders/partly")
    app.add_route("/applied", was_applied, methods=["POST"])

    @app.api_route("/orders/{name}", methods=["POST", "PUT"])
    async def order(name: str, request: Request, tasks: BackgroundTasks):
        set_user("Анна")
        if current_replay():
            replayed.append((name, request.headers["X-Tenant-ID"], len(request.headers["Errata-Seed"])))
        elif name == "answered":
            tasks.add_task(lambda: 1 / 0)
        elif "X-Works" not in request.headers:
            if name == "partly":
                set_applied("maybe")
            raise RuntimeError

    return app


def test_only_lost_work_is_replayed(web, key, http, actor, tmp_path):
    port, replayed = free_port(), []
    target = {"service_name": "shop", "base_url": f"http://127.0.0.1:{port}", "applied_path": "/applied"}
    secret = http().post("/api/v1/replay-targets", json=target).raise_for_status().json()["signing_secret"]
    errata = Errata("shop", url=web, key=key("ingest"), replay_secret=secret, spool_dir=tmp_path)

    with serving(shop(errata, replayed), port) as client:

        def send(method, name, body=b"{}", tenant="a", **headers):
            headers |= {"X-Tenant-ID": tenant, "Connection": "close"}
            client.request(method, f"/orders/{name}", content=body, headers=headers)

        works, zipped = {"X-Works": "1"}, {"Content-Encoding": "gzip"}
        send("POST", "retried?q=%D1%8F", gzip.compress(b"{}", mtime=1), **zipped)
        send("POST", "retried?q=%D1%8F", gzip.compress(b"{}", mtime=2), **zipped, **works)
        send("PUT", "changed", b"old")
        send("PUT", "changed", b"new", **works)
        send("POST", "lost", tenant="b")
        send("POST", "lost", tenant="a", **works)
        send("POST", "partly")
        send("POST", "answered")
        client.post("/wp-login.php", content=b"scan")
        eventually(lambda: (ErrorLog.objects.count(), Success.objects.count()) == (6, 4))

        job = replay(actor, ErrorLog.objects.all())
        asked = ask_now(actor)

    assert replayed == [("lost", "b", 32)]
    assert counts(job)["delivered"] == 1
    assert skipped(job) == dict.fromkeys(["recovered", "superseded", "in_doubt", "answered", "not_found"], 1)
    assert (asked.applied, asked.failures) == (1, {})
