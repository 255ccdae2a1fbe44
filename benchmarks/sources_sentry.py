"""The same events, one gzipped envelope a request, into Errata and Bugsink, until all can be queried."""

import asyncio
import gzip
import json
import os
import random
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from uuid import uuid4

import aiohttp
import uvloop
from django.utils import timezone

from benchmarks.data import log_record
from benchmarks.harness import Bench, Row, stopwatch
from errors.logs.models import ErrorLog
from portal.stack.process import Process
from tests.support.processes import free_port
from tests.support.waiting import eventually

BUGSINK = "2.6.2"
CONNECTIONS = 32
WARM_UP = 64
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
    chance = random.Random(7)
    envelopes = [_envelope(chance) for _ in range(bench.sized(3000, 30_000))]
    bench.database()
    with _bugsink(bench.folder / "bugsink") as (url, key, stored):
        theirs = _rate(url, key, envelopes[: bench.sized(200, 1000)], stored)
    ours = _rate(bench.web(), bench.key("ingest"), envelopes, ErrorLog.objects.count)
    yield Row(
        "Sentry envelopes, until queryable", ours, "events/s", theirs, f"Bugsink {BUGSINK}", at_least=50
    )


def _envelope(chance: random.Random) -> bytes:
    log = json.loads(log_record(chance, timezone.now()))
    request = log["request_context"]
    frames = [
        {"filename": f"app/{name}.py", "function": name, "lineno": 42} for name in ("route", "save", "write")
    ]
    event = {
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
    lines = [{"event_id": event["event_id"]}, {"type": "event"}, event]
    return gzip.compress("\n".join(map(json.dumps, lines)).encode())


def _rate(url: str, key: str, envelopes: list[bytes], stored: Callable[[], int]) -> float:
    def deliver(part: list[bytes], total: int) -> None:
        uvloop.run(_post(url, key, iter(part)))
        eventually(lambda: stored() == total, seconds=600)

    deliver(envelopes[:WARM_UP], WARM_UP)
    with stopwatch() as seconds:
        deliver(envelopes[WARM_UP:], len(envelopes))
    return (len(envelopes) - WARM_UP) / seconds()


async def _post(url: str, key: str, envelopes: Iterator[bytes]) -> None:
    headers = {"X-Sentry-Auth": f"Sentry sentry_key={key}, sentry_version=7", "Content-Encoding": "gzip"}

    async def sender(session: aiohttp.ClientSession) -> None:
        for envelope in envelopes:
            async with session.post("/api/1/envelope/", data=envelope) as answer:
                await answer.read()

    async with aiohttp.ClientSession(url, headers=headers, raise_for_status=True) as session:
        await asyncio.gather(*(sender(session) for _ in range(CONNECTIONS)))


@contextmanager
def _bugsink(folder: Path) -> Iterator[tuple[str, str, Callable[[], int]]]:
    """Yields its address, a project's key, and a count of the events that it has digested."""
    programs = folder / "venv" / "bin"
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "bugsink_conf", "PYTHONPATH": str(folder)}

    def call(*command: str | Path) -> str:
        return subprocess.check_output(command, cwd=folder, env=environment, text=True)

    folder.mkdir()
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
