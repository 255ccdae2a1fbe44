import base64
import os
import re
import signal
import socket
import stat
import subprocess

import httpx
import pytest

from tests.support.instance import Instance
from tests.support.logs import record
from tests.support.ports import free_port
from tests.support.processes import is_ready
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

PARTS = ("web", "worker", "scheduler", "redis", "postgres")


@pytest.fixture(scope="module")
def portal(tmp_path_factory):
    with Instance(tmp_path_factory.mktemp("up")) as instance:
        instance.first_output = instance.output
        yield instance


def running(pids):
    states = subprocess.run(
        ["ps", "-o", "stat=", "-p", ",".join(map(str, pids))], capture_output=True, text=True
    )
    return [state for state in states.stdout.split() if not state.startswith("Z")]


def test_the_first_run_prints_a_curl_line_that_works_and_keeps_its_secrets_private(portal):
    [curl] = re.findall(r"^curl .*", portal.first_output, re.MULTILINE)
    assert '"accepted":1' in subprocess.check_output(["sh", "-c", f"{curl} -s"], text=True)
    assert stat.S_IMODE((portal.data_dir / "secrets.json").stat().st_mode) == 0o600
    for folder in (portal.data_dir, portal.data_dir / "run", portal.folder):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert httpx.get(portal.url).headers["Location"] == "/admin/"


def test_each_mistake_gets_one_clear_line(portal, tmp_path):
    other_key = base64.b64encode(b"k" * 32).decode()
    elsewhere = ["--data-dir", str(tmp_path / "other")]
    with socket.create_server(("127.0.0.1", 0)) as busy:
        results = {
            "already in use": portal.run("up", "--port", str(busy.getsockname()[1]), *elsewhere),
            "ERRATA_RETENTION_DAYS": portal.run("up", *elsewhere, ERRATA_RETENTION_DAYS="ninety"),
            "DATABASE_URL": portal.run("up", *elsewhere, DATABASE_URL="mysql://u:p@localhost/db"),
            "PostgreSQL is not available": portal.run("key", "list", *elsewhere),
            "No secrets": portal.run("web", "--data-dir", str(tmp_path / "never used")),
            "another key": portal.run("worker", ERRATA_ENCRYPTION_KEYS=other_key),
            "openssl rand": portal.run("scheduler", ERRATA_ENCRYPTION_KEYS="short"),
            "no application": portal.run("key", "create", "--role", "ingest", "--app", "nope"),
            "already running": portal.run("up", "--port", str(free_port())),
        }
    for cause, result in results.items():
        assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stderr
        assert cause in result.stderr


def test_every_child_that_dies_is_started_again(portal):
    killed = {name: portal.child(name) for name in PARTS}
    for pid in killed.values():
        os.kill(pid, signal.SIGKILL)

    eventually(lambda: all(portal.child(name) not in (None, pid) for name, pid in killed.items()))
    eventually(lambda: is_ready(portal.url))


def test_after_kill_9_it_starts_cleanly_with_what_it_had_acknowledged(portal):
    client, log = portal.client(), record()
    assert client.post("/api/v1/error-logs", content=log).json()["accepted"] == 1
    orphans = list(portal.children())

    portal.stop(signal.SIGKILL)
    portal.start()

    assert running(orphans) == []
    assert "Password" not in portal.output
    assert client.post("/api/v1/error-logs", content=log).json()["duplicates"] == 1


def test_sigterm_stops_everything_and_the_demo_keeps_out_of_real_data(portal):
    children = list(portal.children())
    assert len(children) == len(PARTS)

    assert portal.stop() == 0

    assert running(children) == []
    assert "holds real data" in portal.run("up", "--demo", "--port", str(portal.port)).stderr
    portal.start()
