"""`errata up`: starts everything, keeps it running, and stops it together."""

import http.client
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from typing import NoReturn

from portal import env
from portal.datadir import DataDir
from portal.env import StartupError
from portal.ports import require_free_port
from portal.stack import servers
from portal.stack.consumer import SourceWatch
from portal.stack.process import Process

HOST = "127.0.0.1"
ROLES = ("web", "worker", "scheduler")
RESTART_PAUSE_SECONDS = 1


def up(*, port: int, demo: bool) -> None:
    data = DataDir.configured("errata-demo" if demo else "errata")
    os.environ["ERRATA_DATA_DIR"] = str(data.path)
    os.environ.setdefault("ERRATA_PUBLIC_URL", f"http://{HOST}:{port}")
    import portal.settings  # noqa: F401  A bad setting stops us before anything starts.

    for name in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(name, _leave)
    with ExitStack() as stack:
        lock = stack.enter_context(servers.claimed(data))
        require_free_port(HOST, port)
        if demo:
            _mark_as_demo(data)
        running = []
        for variable, start in (("DATABASE_URL", servers.start_postgres), ("REDIS_URL", servers.start_redis)):
            if not env.text(variable):
                running.append(start(data, lock))
                stack.callback(running[-1].stop)

        welcome = _prepare()
        names = (*ROLES, "demo_service") if data.demo_marker.exists() else ROLES
        roles = [Process(name, _command(name), lock=lock) for name in names]
        roles[0].command = _command("web", "--host", HOST, "--port", str(port))
        stack.callback(_stop_together, roles)
        for role in roles:
            role.start()
        roles[0].wait_until(lambda: _ready(port))
        print(
            f"\nErrata is ready at http://{HOST}:{port}/\nData directory: {data.path}\n{welcome}", flush=True
        )
        consumer = Process("consume", _command("consume"), lock=lock)
        stack.callback(consumer.stop)
        _keep_alive([*running, *roles], consumer, SourceWatch(data.database_url()))


def _leave(*_: object) -> NoReturn:
    # A second signal must not interrupt the orderly stop.
    for name in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(name, signal.SIG_IGN)
    raise SystemExit(0)


def _mark_as_demo(data: DataDir) -> None:
    if env.text("DATABASE_URL"):
        raise StartupError("--demo needs a database of its own. Unset DATABASE_URL.")
    if data.postgres.exists() and not data.demo_marker.exists():
        raise StartupError(f"{data.path} holds real data. Give --demo another --data-dir.")
    data.demo_marker.touch()


def _command(*arguments: str) -> list[str]:
    return [sys.executable, sys.argv[0], *arguments]


def _prepare() -> str:
    """Migrates, and returns what a first run has to tell. It is held back until the address answers."""
    result = subprocess.run(_command("prepare"), stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode:
        raise SystemExit(result.returncode)
    return result.stdout


def _ready(port: int) -> bool:
    connection = http.client.HTTPConnection(HOST, port, timeout=10)
    try:
        connection.request("GET", "/readyz")
        return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()


def _keep_alive(processes: list[Process], consumer: Process, sources: SourceWatch) -> NoReturn:
    while True:
        if sources.consumer_is_due():
            consumer.start()
            processes.append(consumer)
        time.sleep(RESTART_PAUSE_SECONDS)
        for process in processes:
            if not process.alive:
                print(f"{process.name} stopped; starting it again.", file=sys.stderr, flush=True)
                process.start()


def _stop_together(processes: list[Process]) -> None:
    for process in processes:
        process.ask_to_stop()
    for process in processes:
        process.wait_or_kill()
