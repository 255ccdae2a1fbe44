from typing import Any

from django.conf import settings

from portal.demo.service import serve_demo_service
from portal.env import StartupError
from portal.management.role import RoleCommand


class Command(RoleCommand):
    help = "Runs the service that the demo replays to. `errata up --demo` starts it."

    def handle(self, **_: Any) -> None:
        # It answers 200 to anything, which would mark real work as recovered.
        if not settings.DATA.demo_marker.exists():
            raise StartupError("This data directory is not a demo's.")
        self.preflight()
        serve_demo_service()
