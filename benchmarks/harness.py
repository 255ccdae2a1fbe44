"""What a benchmark gets: databases, the portal's real processes, and a way to report."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self, TypeVar
from uuid import uuid4

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.test import Client

from benchmarks.loading import load_logs
from errors.base.access.actors import Actor, system_actor
from errors.base.access.keys import create_key
from errors.base.access.models import Application
from portal.stack.process import Process
from tests.support.ports import free_port
from tests.support.processes import Roles, Services, is_ready

Value = TypeVar("Value")


@dataclass(frozen=True)
class Row:
    """With a baseline, `at_least` and `at_most` bound the ratio of `value` to it; without, the value."""

    work: str
    value: float
    unit: str
    baseline: float | None = None
    baseline_name: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool | None:
        figure = self.value / self.baseline if self.baseline else self.value
        if self.at_least is not None:
            return figure >= self.at_least
        return None if self.at_most is None else figure <= self.at_most

    def markdown(self) -> str:
        unit = "x" if self.baseline else f" {self.unit}"
        bounds = (("≥", self.at_least), ("≤", self.at_most))
        cells = [
            self.work,
            f"{_rounded(self.value)} {self.unit}",
            f"{self.baseline_name}: {_rounded(self.baseline)} {self.unit}" if self.baseline else "",
            f"{_rounded(self.value / self.baseline)}x" if self.baseline else "",
            "".join(f"{sign} {bound:g}{unit}" for sign, bound in bounds if bound is not None),
            {True: "yes", False: "no", None: ""}[self.met],
        ]
        return f"| {' | '.join(cells)} |"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


class Bench:
    """Call `database` first. The ORM of this process and every process started then use that database."""

    def __init__(self, services: Services, folder: Path, scale: str) -> None:
        self.services = services
        self.folder = folder
        self.scale = scale
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def sized(self, small: Value, full: Value, huge: Value | None = None) -> Value:
        return {"small": small, "full": full, "huge": full if huge is None else huge}[self.scale]

    def database(self, *, logs: int = 0) -> None:
        """Stops what was started, and switches to a new empty database or to the shared one of that size.

        Its logs cover the last 30 days, and are folded and indexed.
        """
        self._cleanup.close()
        name = f"logs_{logs}" if logs else f"empty_{uuid4().hex}"
        self.services.create_database(name)
        self._connect(name)
        if not logs:
            self._cleanup.callback(self._drop, name)
        call_command("migrate", verbosity=0)
        self.services.flush_redis()
        self.roles = self._cleanup.enter_context(Roles(self.services, self.folder, name))
        load_logs(self.application, logs, self.roles)

    def other_version(self, program: Path) -> str:
        """Like `database`, with another `errata` to run the roles. Returns an ingest key."""
        self._cleanup.close()
        name = f"other_{uuid4().hex}"
        self.services.create_database(name)
        self._connect(name)
        self._cleanup.callback(self._drop, name)
        self.services.flush_redis()
        self.roles = self._cleanup.enter_context(Roles(self.services, self.folder, name, program=program))
        run = partial(subprocess.check_output, env=self.roles.environment(), text=True)
        run([program, "migrate"])
        return str(run([program, "key", "create", "--role=ingest"])).strip()

    @property
    def application(self) -> Application:
        return Application.objects.get(slug=Application.DEFAULT)

    @property
    def actor(self) -> Actor:
        return system_actor(self.application)

    def key(self, role: str = "admin") -> str:
        return create_key(self.actor, role=role)[1]

    def cookies(self) -> dict[str, str]:
        """Of a signed-in superuser."""
        client = Client()
        client.force_login(User.objects.get_or_create(username="bench", is_superuser=True)[0])
        return {settings.SESSION_COOKIE_NAME: client.cookies[settings.SESSION_COOKIE_NAME].value}

    def start(self, *arguments: str, **environment: str) -> Process:
        """Any `errata` command, such as "worker" or "scheduler"."""
        process: Process = self.roles.start(*arguments, **environment)
        return process

    def web(self, **environment: str) -> str:
        """Starts two web processes and returns their address."""
        return str(self.roles.web(**{"ERRATA_WEB_PROCESSES": "2"} | environment).url)

    def plain_web(self, urls_module: str) -> str:
        """The baseline: a module of `urlpatterns` behind Django's usual middleware, under WSGI."""
        port = free_port()
        url = f"http://127.0.0.1:{port}"
        server = [sys.executable, "-m", "granian", "--interface=wsgi", "--workers=2", "--blocking-threads=8"]
        environment = self.roles.environment(
            DJANGO_SETTINGS_MODULE="benchmarks.plain", PLAIN_URLS=urls_module
        )
        process = Process(
            "baseline",
            [*server, f"--port={port}", "--no-log", "--factory", "django.core.wsgi:get_wsgi_application"],
            environment | {"PYTHONPATH": str(Path(__file__).parent.parent)},
            self.folder / "baseline.log",
        )
        self._cleanup.callback(process.kill)
        process.start()
        process.wait_until(lambda: is_ready(url))
        return url

    def _connect(self, name: str) -> None:
        connection.close()
        connection.settings_dict["NAME"] = name

    def _drop(self, name: str) -> None:
        self._connect("errata")
        with connection.cursor() as cursor:
            cursor.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def stopwatch() -> Iterator[Callable[[], float]]:
    """Yields a function that gives the seconds so far, or in all once the block has ended."""
    times = [time.perf_counter()]
    yield lambda: (times[1] if len(times) > 1 else time.perf_counter()) - times[0]
    times.append(time.perf_counter())


def percentile(values: Sequence[float], percent: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]


def group_memory_mb(process: Process) -> float:
    """The proportional set size of a process and its children."""
    kilobytes = 0
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if os.getpgid(int(entry.name)) == process.pid:
                kilobytes += int((entry / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
        except (OSError, IndexError):
            continue  # It ended meanwhile.
    return kilobytes / 1024
