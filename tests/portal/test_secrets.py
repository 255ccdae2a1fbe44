"""A planted secret reaches the target and an audited reveal, and nothing else. Users' text stays text."""

import base64
import json
import re
import subprocess
import threading
from contextlib import contextmanager

import redis
from django.db import connection

from errors.base.access.models import AuditEntry
from errors.ingest.records import TEXT_FIELDS
from errors.mobile.models import MobileLog
from portal.stack.programs import postgres_folder
from tests.support.logs import record
from tests.support.phones import phone_record
from tests.support.target import Reply
from tests.support.waiting import eventually
from tests.support.walker import around, calls, elements, visit
from tests.support.world import PHONE_TEXTS, work

PLANTED = "qplanted"


def secret(place):
    """Only its name gives it away. `place` tells which one has leaked."""
    return f"{place}-7{PLANTED}9"


def token(place):
    """Only its shape gives it away."""
    return f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjMifQ.{secret(place)}"


def spellings(word):
    """A pattern for the word as it stands, in hex, and in base64 at each of the three offsets."""
    cores = [
        base64.b64encode(b"." * offset + word.encode()).decode()[start : (len(word) + offset) * 4 // 3]
        for offset, start in enumerate((0, 2, 3))
    ]
    return "|".join(map(re.escape, [word, word.encode().hex(), *cores]))


BODY = json.dumps(
    {
        "order": "qordinary",
        "password": secret("body"),
        "deep": [{"пароль": secret("deep")}],
        "note": token("note"),
    }
).encode()
ENDPOINT = f"/api/v1/orders?api_key={secret('query')}&note={token('querynote')}"


def plant(client):
    """Through the real web process."""
    quoted = f"refused {secret('body')} and {secret('query')} and {secret('header')}"
    headers = {"X-Api-Key": secret("header"), "Authorization": f"Basic {secret('basic')}"}
    named = record(
        service_name="shop",
        correlation_id="planting",
        endpoint=ENDPOINT,
        headers=headers | {"Cookie": f"id={secret('cookie')}", "X-Note": token("headernote")},
        raw_payload=BODY,
        message=quoted,
        stack_trace=f'File "app.py", line 1\n  ValueError: {quoted} {secret("deep")}',
        refreshToken=secret("extra"),
    )
    everywhere = {
        name: token(name) for name in (*TEXT_FIELDS, "route", "timestamp", "http_status", "unknown")
    }
    shaped = record(**everywhere, raw_payload=token("payload"), headers={token("headername"): token("value")})
    form = record(content_type="application/x-www-form-urlencoded", raw_payload=f"password={secret('form')}")
    broken = b'{"password": "%b", ' % secret("broken").encode()
    stored = client.post("/api/v1/error-logs", content=b"\n".join([named, shaped, form, broken])).json()
    assert (stored["accepted"], stored["quarantined"]) == (3, 1)

    fields = {
        name: token(f"phone{name}") for name in (*PHONE_TEXTS, "correlation_id", "event_id", "timestamp")
    }
    phone = client.post("/api/v1/client-logs", content=phone_record(**fields, password=secret("phone")))
    assert phone.json()["accepted"] == 1

    frame = {"filename": "app.py", "function": "pay", "vars": {"password": secret("variable")}}
    event = {
        "exception": {
            "values": [{"type": "Error", "value": secret("sentry"), "stacktrace": {"frames": [frame]}}]
        },
        "request": {
            "method": "POST",
            "url": f"https://user:{secret('url')}@shop.invalid/pay",
            "query_string": f"token={secret('sentryquery')}",
            "headers": headers,
            "cookies": {"id": secret("sentrycookie")},
            "data": {"password": secret("sentry")},
        },
        "extra": {"api_key": secret("sentryextra")},
        "tags": {"note": token("tag"), "secret": secret("namedtag")},
        "breadcrumbs": {"values": [{"message": token("crumb"), "data": {"password": secret("crumbdata")}}]},
    }
    envelope = b'{}\n{"type": "event"}\n%b\n' % json.dumps(event).encode()
    assert client.post("/api/1/envelope/", content=envelope).status_code == 200
    return stored


def echo(status):
    def answer(received):
        heard = {"path": received.target, "headers": dict(received.headers), "body": received.body.decode()}
        return Reply(status, {"detail": "qechoed", **heard})

    return answer


@contextmanager
def watching(url):
    """Gives a list that fills with every command that Redis gets."""
    commands = []
    with redis.Redis.from_url(url, socket_timeout=None) as client, client.monitor() as monitor:

        def listen():
            while (command := monitor.next_command()["command"]) != "ECHO enough":
                commands.append(command)

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        try:
            yield commands
        finally:
            client.echo("enough")
            listener.join(30)


def database_dump(roles):
    program = postgres_folder(connection.pg_version // 10000, user=None) / "pg_dump"
    command = [program, "--data-only", roles.environment()["DATABASE_URL"]]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_a_secret_reaches_only_the_target_and_an_audited_reveal(
    roles, world, services, shared_web, http, api, signed_in, caplog
):
    admin, service = http("admin"), world.service

    def ask(path, body=None):
        answer = admin.request("GET" if body is None else "POST", f"/api/v1/{path}", json=body)
        assert answer.is_success, answer.text
        seen[f"{path} {len(seen)}"] = answer.text
        return answer.json()

    def replay(status, ending):
        service.script = echo(status)
        job = ask("replay-jobs", {"log_ids": [log_id]})["id"]
        ask(f"replay-jobs/{job}/start", {})
        eventually(lambda: ask(f"replay-jobs/{job}")["counts"][ending])
        return job

    seen = {}
    with watching(services.data.redis_url()) as commands:
        workers = [roles.start("worker"), roles.start("scheduler")]
        auth = {"headers": {"X-Partner": secret("target")}, "jwt": {"key": secret("jwtkey") * 2}}
        target = ask("replay-targets", {"service_name": "shop", "base_url": service.url, "auth": auth})["id"]
        hook = {"medium": "slack", "name": "Slack", "url": f"{service.url}/{secret('hook')}"}
        bot = {"medium": "telegram", "name": "Bot", "api_url": service.url, "chat_id": "1"}
        channels = [
            ask("alert-channels", each)["id"]
            for each in (hook, bot | {"token": f"123456:{secret('bot') * 2}"})
        ]
        seen["ingest"] = str(plant(admin))
        log_id = ask("error-logs?correlation_id=planting")["results"][0]["id"]
        jobs = [replay(422, "rejected")]
        for channel in channels:
            ask(f"alert-channels/{channel}/test", {})
        jobs.append(replay(200, "delivered"))
        eventually(lambda: any("run_periodic" in command for command in commands))
        for process in workers:
            process.kill()
    work()

    replayed = [each for each in service.requests if each.target.startswith("/api/v1/orders")]
    assert [(each.target, each.body, each.headers["X-Partner"]) for each in replayed] == [
        (ENDPOINT, BODY, secret("target"))
    ] * 2
    alerts = [each.body.decode() for each in service.requests if each not in replayed]

    operation = ask(f"replay-jobs/{jobs[0]}/operations")["results"][0]["id"]
    record_id = ask("quarantine")["results"][0]["id"]
    ids = {"operation_id": operation, "target_id": target, "record_id": record_id}
    ids["mobile_log_id"] = MobileLog.objects.latest("id").pk
    logs = [log for log in ask("error-logs?limit=1000")["results"] if log["id"] > world.odd.pk]
    walk = {
        str(call): call
        for more in (
            *({"log_id": log["id"], "group_id": log["group"], "correlation_id": "planting"} for log in logs),
            *({"job_id": job, "channel_id": channel} for job, channel in zip(jobs, channels, strict=True)),
        )
        for call in calls(world, **ids | more)
        if not call.is_fast and (call.method == "GET" or "export" in call.route)
    }
    person, key = signed_in("admin"), api("admin")
    seen |= {name: visit(person if call.is_page else key, call).seen for name, call in walk.items()}
    for kind in ("csv", "ndjson"):
        seen[kind] = admin.get(f"/api/v1/error-logs/export?as={kind}").text

    # Searching for a secret must not confirm a guess at it.
    assert admin.get(f"/api/v1/error-logs?q={secret('body')}").json()["results"] == []
    assert [log["id"] for log in ask("error-logs?q=qordinary")["results"]] == [log_id]

    audited = AuditEntry.objects.filter(action__endswith="reveal")
    assert audited.count() == 0
    assert secret("body") in admin.post(f"/api/v1/error-logs/{log_id}/reveal", json={}).text
    assert secret("body") in person.post(f"/admin/logs/{log_id}/reveal/").text
    assert secret("broken") in admin.post(f"/api/v1/quarantine/{record_id}/reveal").text
    assert secret("broken") in person.post(f"/admin/quarantine/{record_id}/").text
    assert audited.count() == 4

    seen |= {"dump": database_dump(roles), "Redis": "\n".join(commands), "alerts": "\n".join(alerts)}
    seen |= {
        f"log of {each.name}": each.log.read_text() for each in (*workers, shared_web, services.postgres)
    }
    seen["log of this process"] = caplog.text
    leaks = [f"{name}: {found}" for name, text in seen.items() if (found := around(spellings(PLANTED), text))]
    assert not leaks, "\n".join(leaks)
    # The same search does find what is not secret: in a bytea column, a task's arguments and a stored answer.
    assert b"qordinary".hex() in "".join(around(spellings("qordinary"), seen["dump"], most=None))
    arguments = [re.search(r'"body": "(.*?)"', each)[1] for each in commands if '"body": "' in each]
    assert around(spellings("replay.tasks"), "".join(arguments))
    assert "qechoed" in seen[f"GET /admin/replay/operations/{operation}/ {{}}"]


def test_markup_never_becomes_an_element_or_code(world, signed_in):
    person, problems, showing = signed_in("admin"), [], set()
    for call in (call for call in calls(world) if call.is_page):
        answer = visit(person, call)
        if "html" not in answer.headers.get("Content-Type", ""):
            assert "x-mark" not in answer.body or "attachment" in answer.headers["Content-Disposition"], call
            continue
        if "&lt;x-mark" in answer.body:
            showing.add(call.route)
        for tag, attributes in elements(answer.body):
            code = [
                value or ""
                for name, value in attributes.items()
                if name.startswith(("x-", "hx-", "@", ":", "on"))
            ]
            is_script_link = (attributes.get("href") or "").startswith("javascript:")
            if "x-mark" in (tag, *attributes) or "<x-mark" in "".join(code).lower() or is_script_link:
                problems.append(f"{call}: <{tag}> {attributes}")
    assert not problems, "\n".join(problems)
    assert {"admin/", "admin/logs/*/", "admin/groups/*/", "admin/codes/*/", "admin/audit/"} <= showing
