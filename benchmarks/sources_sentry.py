"""The same events, one gzipped envelope a request, into Errata and Bugsink, until all can be queried."""

import gzip
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.utils import timezone

from benchmarks.data import log_record
from benchmarks.harness import Bench, Row, stopwatch
from benchmarks.loading import stored_logs
from benchmarks.posting import post_each
from benchmarks.wrk import wrk
from portal.stack.process import Process
from tests.support.ports import free_port
from tests.support.waiting import eventually

BUGSINK = "2.6.2"
ENVELOPES = "/api/1/envelope/"
MAX_PER_SECOND = 15_000
WARM_UP = 50
# Each body follows its length. Running out of them fails the run.
_EACH_ONCE = """
local file = io.open("{file}", "rb")
function request()
  return wrk.format("POST", nil, nil, file:read(assert(tonumber(file:read("*l")))))
end
"""
# Its recommended single-server set-up, with the quotas lifted and no calls home.
_OVERRIDES = """
BUGSINK |= {"BASE_URL": "http://127.0.0.1", "PHONEHOME": False}
for scope in ("", "PER_PROJECT_"):
    for period in ("5_MINUTES", "HOUR", "MONTH"):
        BUGSINK[f"MAX_EVENTS_{scope}PER_{period}"] = 10**9
ALLOWED_HOSTS = ["127.0.0.1"]
"""
_NEW_PROJECT = """
from projects.models import Project
print(Project.objects.create(name="bench", retention_max_event_count=10**9).sentry_key.hex)
"""


def envelope_rows(bench: Bench) -> Iterator[Row]:
    bench.database()
    with bugsink(bench.folder / "bugsink") as (url, key, stored):
        theirs = one_by_one(bench, url + ENVELOPES, sentry_auth(key), _envelope, stored)
    ours = one_by_one(
        bench, bench.web() + ENVELOPES, sentry_auth(bench.key("ingest")), _envelope, stored_logs
    )
    yield Row(
        "Sentry envelopes, until queryable", ours, "events/s", theirs, f"Bugsink {BUGSINK}", at_least=50
    )


def sentry_auth(key: str) -> dict[str, str]:
    return {"X-Sentry-Auth": f"Sentry sentry_key={key}, sentry_version=7"}


def sentry_event(log: dict[str, Any]) -> dict[str, Any]:
    request = log["request_context"]
    frames = [
        {"filename": f"app/{name}.py", "function": name, "lineno": 42} for name in ("route", "save", "write")
    ]
    return {
        "event_id": uuid4().hex,
        "platform": "python",
        **{name: log[name] for name in ("timestamp", "environment", "release")},
        "tags": {name: log[name] for name in ("service_name", "error_code", "correlation_id")},
        "user": {"id": request["user_id"]},
        "request": {"method": "POST", "url": f"http://api{request['endpoint']}", "data": log["raw_payload"]},
        "exception": {
            "values": [{"type": "PostgresError", "value": log["message"], "stacktrace": {"frames": frames}}]
        },
    }


def _envelope(log: dict[str, Any]) -> bytes:
    event = sentry_event(log)
    lines = [{"event_id": event["event_id"]}, {"type": "event"}, event]
    return gzip.compress("\n".join(map(json.dumps, lines)).encode())


def one_by_one(
    bench: Bench,
    url: str,
    auth: dict[str, str],
    gzipped: Callable[[dict[str, Any]], bytes],
    stored: Callable[[], int],
) -> float:
    """Requests a second, each with one log, after a few to warm up."""
    chance, file, duration = random.Random(), bench.folder / "requests", bench.sized(2, 6)
    headers = auth | {"Content-Encoding": "gzip"}
    logs = (json.loads(log_record(chance, timezone.now())) for _ in range(MAX_PER_SECOND * duration))
    bodies, before = map(gzipped, logs), stored() + WARM_UP
    post_each(url, headers, islice(bodies, WARM_UP), connections=8)
    eventually(partial(_has_reached, stored, before))
    file.write_bytes(b"".join(b"%d\n%b" % (len(body), body) for body in bodies))
    with stopwatch() as elapsed:
        load = wrk(url, seconds=duration, headers=headers, script=_EACH_ONCE.format(file=file))
        eventually(partial(_has_reached, stored, before + load.requests), seconds=600)
    # Requests that were on their way when the load ended.
    time.sleep(1)
    return load.requests / elapsed()


def _has_reached(stored: Callable[[], int], count: int) -> bool:
    return stored() >= count


@contextmanager
def bugsink(folder: Path) -> Iterator[tuple[str, str, Callable[[], int]]]:
    """Yields its address, a project's key, and a count of the events that it has digested."""
    programs = folder.with_name(f"bugsink-{BUGSINK}") / "bin"
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "bugsink_conf", "PYTHONPATH": str(folder)}

    def call(*command: str | Path) -> str:
        return subprocess.check_output(command, cwd=folder, env=environment, text=True)

    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    if not (programs / "bugsink-manage").exists():
        call(sys.executable, "-m", "venv", programs.parent)
        call(programs / "pip", "install", "-qq", "--disable-pip-version-check", f"bugsink=={BUGSINK}")
    call(
        programs / "bugsink-create-conf",
        "--template=singleserver",
        "--host=127.0.0.1",
        f"--base-dir={folder}",
    )
    with (folder / "bugsink_conf.py").open("a") as settings:
        settings.write(_OVERRIDES)
    call(programs / "bugsink-manage", "migrate")
    call(programs / "bugsink-manage", "migrate", "snappea", "--database=snappea")
    key = call(programs / "bugsink-manage", "shell", "-c", _NEW_PROJECT).split()[-1]

    def stored() -> int:
        with closing(sqlite3.connect(folder / "db.sqlite3", timeout=60)) as database:
            return int(database.execute("SELECT count(*) FROM events_event").fetchone()[0])

    port, log = free_port(), folder / "output.log"
    server = [
        str(programs / "gunicorn"),
        f"--bind=127.0.0.1:{port}",
        "--workers=2",
        "--preload",
        "bugsink.wsgi",
    ]
    with ExitStack() as running:
        for command, sign in (
            ([str(programs / "bugsink-runsnappea")], "Wake up calls location"),
            (server, "Listening at"),
        ):
            process = Process("Bugsink", command, environment, log, options={"cwd": folder})
            running.callback(process.kill)
            process.start()
            process.wait_until(partial(_has_logged, log, sign))
        yield f"http://127.0.0.1:{port}", key, stored


def _has_logged(log: Path, sign: str) -> bool:
    return sign in log.read_text()
