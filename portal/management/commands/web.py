import gc
import sys
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from granian.constants import Interfaces, Loops
from granian.log import LogLevels
from granian.server import MPServer
from granian.server.mp import WorkerProcess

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
