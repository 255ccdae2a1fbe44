import gc
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django_prometheus.db import metrics as db_metrics
from granian.constants import Interfaces, Loops
from granian.log import LogLevels
from granian.server import MPServer
from granian.server.mp import WorkerProcess
from prometheus_client import Counter, Histogram, values

from errors.base.core.forkserver import start_fork_server
from portal.management.role import RoleCommand
from portal.ports import require_free_port
from portal.preemption import set_preemptive


class Command(RoleCommand):
    help = "Serves the admin and the API."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *, host: str, port: int, **_: Any) -> None:
        require_free_port(host, port)
        self.preflight()
        set_preemptive(False)
        if sys.platform == "linux":
            WorkerProcess._spawn_method = "fork"
            # Before portal.asgi, which gives every later fork a thread that refreshes the directory.
            with _queries_not_exported():
                start_fork_server()
        import portal.asgi  # noqa: F401  Loaded once here, and shared with the forked workers.

        gc.freeze()
        MPServer(
            "portal.asgi:application",
            address=host,
            port=port,
            interface=Interfaces.ASGINL,
            loop=Loops.uvloop,
            websockets=False,
            workers=settings.WEB_PROCESSES,
            workers_kill_timeout=10,
            log_level=LogLevels.error,
            log_dictconfig={"loggers": {"_granian": {"handlers": [], "propagate": True}}},
        ).serve()


@contextmanager
def _queries_not_exported() -> Iterator[None]:
    """A process forked in the block, and its children, keep their database metrics in memory.

    Readers come and go, and each would otherwise leave files that every later scrape must read.
    """
    shared, values.ValueClass = values.ValueClass, values.MutexValue
    # prometheus_client warns that the files keep their counts, which is as it should be.
    with warnings.catch_warnings(action="ignore"):
        for metric in vars(db_metrics).values():
            if isinstance(metric, Counter | Histogram):
                metric.clear()
    try:
        yield
    finally:
        values.ValueClass = shared
