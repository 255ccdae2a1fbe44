"""One supervised program, which never outlives its supervisor."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from portal.env import StartupError

# Waits in the program's process group for the supervisor's end of a pipe to close, which even
# `kill -9` does, and then ends the whole group.
WATCHDOG = "trap '' INT TERM HUP; read -r _; kill -s {signal} 0; sleep 1; kill -s KILL 0"


@dataclass
class Process:
    name: str
    command: Sequence[str | Path]
    environment: Mapping[str, str] | None = None
    log: Path | None = None
    stop_signal: signal.Signals = signal.SIGTERM
    options: Mapping[str, Any] = field(default_factory=dict)
    before_start: Callable[[], object] = lambda: None
    # The watchdog keeps this lock, so that a new supervisor waits until the old programs are gone.
    lock: int | None = None
    _running: tuple[subprocess.Popen[bytes], subprocess.Popen[bytes]] | None = None

    @property
    def pid(self) -> int:
        """Also the id of the process group."""
        assert self._running, f"{self.name} is not started"
        return self._running[0].pid

    @property
    def alive(self) -> bool:
        return self._running is not None and self._running[0].poll() is None

    def start(self) -> None:
        self.kill()
        self.before_start()
        with self.log.open("ab") if self.log else contextlib.nullcontext() as output:
            program = subprocess.Popen(
                self.command,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
                **self.options,
            )
        watchdog = subprocess.Popen(
            ["/bin/sh", "-c", WATCHDOG.format(signal=self.stop_signal.name.removeprefix("SIG"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=program.pid,
            pass_fds=() if self.lock is None else (self.lock,),
        )
        self._running = program, watchdog

    def wait_until(self, ready: Callable[[], bool], *, seconds: float = 120) -> None:
        deadline = time.monotonic() + seconds
        while not ready():
            if not self.alive or time.monotonic() > deadline:
                where = f"See {self.log}." if self.log else "Its output is above."
                raise StartupError(f"{self.name} did not start. {where}")
            time.sleep(0.05)

    def ask_to_stop(self) -> None:
        if self._running:
            self._running[0].send_signal(self.stop_signal)

    def wait_or_kill(self, seconds: float = 20) -> None:
        if self._running:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._running[0].wait(seconds)
        self.kill()

    def stop(self) -> None:
        self.ask_to_stop()
        self.wait_or_kill()

    def kill(self) -> None:
        """Ends the program and whatever it started. The unreaped watchdog keeps the group id ours."""
        if self._running:
            program, watchdog = self._running
            with contextlib.suppress(ProcessLookupError):
                os.killpg(program.pid, signal.SIGKILL)
            program.wait()
            watchdog.communicate()
            self._running = None
