"""Claims a data directory and runs the servers that the environment does not supply."""

import fcntl
import os
import shutil
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from portal.datadir import DataDir
from portal.env import StartupError
from portal.stack import programs
from portal.stack.postgres import PrivatePostgres
from portal.stack.process import Process

LOCK_WAIT_SECONDS = 4


@contextmanager
def claimed(data: DataDir) -> Iterator[int]:
    """Prepares the directory for one supervisor and yields the lock that keeps others out."""
    try:
        data.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(data.path / "lock", os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise StartupError(f"Cannot use {data.path} as the data directory: {error.strerror}.") from error
    try:
        _acquire(lock, data)
        data.generate_secrets()
        _remove_sockets(data)
        data.run_link.symlink_to(tempfile.mkdtemp(prefix="errata-", dir="/tmp"))
        try:
            yield lock
        finally:
            _remove_sockets(data)
    finally:
        os.close(lock)


def _acquire(lock: int, data: DataDir) -> None:
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise StartupError(f"Errata is already running on {data.path}.") from None
            time.sleep(0.1)


def _remove_sockets(data: DataDir) -> None:
    # A copy of a running data directory carries a link to sockets that are still in use.
    if data.run_link.is_symlink() and not any(map(is_listening, data.sockets.glob("*"))):
        shutil.rmtree(data.sockets, ignore_errors=True)
    data.run_link.unlink(missing_ok=True)


def is_listening(path: Path) -> bool:
    # Before the first start the path lies in the data directory, and may be too long for a socket.
    with socket.socket(socket.AF_UNIX) as probe:
        return path.exists() and probe.connect_ex(str(path)) == 0


def start_postgres(data: DataDir, lock: int, major: int | None = None) -> Process:
    server = PrivatePostgres(data)
    process = server.process(major)
    process.lock = lock
    process.start()
    # Crash recovery can take minutes.
    process.wait_until(server.accepts_connections, seconds=1800)
    server.create_database("errata")
    return process


def start_redis(data: DataDir, lock: int) -> Process:
    path = data.sockets / "redis.sock"
    process = Process(
        "Redis",
        # It carries only wake-ups, so it saves nothing.
        [
            programs.redis_program(),
            "--port",
            "0",
            "--unixsocket",
            path,
            "--unixsocketperm",
            "700",
            "--save",
            "",
        ],
        log=data.path / "redis.log",
        options={"cwd": data.path},
        lock=lock,
    )
    process.start()
    process.wait_until(lambda: is_listening(path))
    return process
