"""Gives a threaded process children that share its loaded code, which it could not safely fork itself.

The fork server is forked before any thread starts. Whoever wants a child sends it one end of a socket pair.
"""

import gc
import logging
import os
import pickle
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn, TypeVar

Result = TypeVar("Result")

_YOUNG_OBJECTS, _YOUNG_COLLECTIONS = 50_000, 100

logger = logging.getLogger(__name__)

_server: socket.socket | None = None


class ChildDiedError(Exception):
    pass


def start_fork_server() -> None:
    """Call it with no thread running and no connection open.

    It lasts until this process and all its forks are gone. If it dies first, this process is told to stop.
    """
    global _server
    _server, requests = socket.socketpair()
    if not (pid := os.fork()):
        _server.close()
        _serve_forks(requests)
    requests.close()

    def stop_with_it() -> None:
        os.waitpid(pid, 0)
        logger.error("The fork server died, so this process stops.")
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=stop_with_it, name="fork server", daemon=True).start()


def has_fork_server() -> bool:
    return _server is not None


class Child:
    """A process that starts at the first call and ends at `close`. For one thread at a time."""

    def __init__(self, *, niceness: int, cpu_seconds: float) -> None:
        """A call that takes more than `cpu_seconds` kills it."""
        self._settings = niceness, cpu_seconds
        self._line: _Line | None = None

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """`function` must not raise. After ChildDiedError, the next call starts a new process."""
        try:
            line = self._line = self._line or self._start()
            line.send((function, arguments))
            result: Result = line.receive()
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self.close()
            raise ChildDiedError from error
        return result

    def close(self) -> None:
        if self._line:
            self._line.close()
            self._line = None

    def _start(self) -> "_Line":
        assert _server is not None
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(_server, [b"."], [theirs.fileno()])
        line = _Line(ours)
        line.send(self._settings)
        return line


class _Line:
    def __init__(self, end: socket.socket) -> None:
        with end:
            self._incoming, self._outgoing = end.makefile("rb"), end.makefile("wb")

    def send(self, value: object) -> None:
        pickle.dump(value, self._outgoing, pickle.HIGHEST_PROTOCOL)
        self._outgoing.flush()

    def receive(self) -> Any:
        return pickle.load(self._incoming)

    def close(self) -> None:
        self._incoming.close()
        with suppress(OSError):
            self._outgoing.close()


def _serve_forks(requests: socket.socket) -> NoReturn:
    try:
        # A signal to the whole group must let the work in hand finish. Ignoring SIGCHLD reaps the children.
        for name in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD):
            signal.signal(name, signal.SIG_IGN)
        while (message := socket.recv_fds(requests, 1, 1))[0]:
            for descriptor in message[1]:
                # When no process can be had, the caller finds its socket closed.
                with socket.socket(fileno=descriptor) as end, suppress(OSError):
                    if not os.fork():
                        requests.close()
                        _serve_calls(_Line(end))
    finally:
        os._exit(0)


def _serve_calls(line: _Line) -> NoReturn:
    try:
        niceness, cpu_seconds = line.receive()
        os.nice(niceness)
        # A full collection would walk every object of a large request again, many times over.
        gc.freeze()
        gc.set_threshold(_YOUNG_OBJECTS, _YOUNG_COLLECTIONS, _YOUNG_COLLECTIONS)
        while True:
            signal.setitimer(signal.ITIMER_VIRTUAL, cpu_seconds)
            function, arguments = line.receive()
            line.send(function(*arguments))
            gc.collect()
    except (EOFError, OSError):
        pass
    except Exception:
        logger.exception("A child process failed")
    finally:
        os._exit(0)
