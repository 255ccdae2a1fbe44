from typing import Any

from errors.base.scheduling.scheduler import run_scheduler
from portal.celery import app
from portal.management.role import RoleCommand


class Command(RoleCommand):
    help = "Wakes the workers when periodic work is due. Running several is safe."

    def handle(self, **_: Any) -> None:
        app.loader.import_default_modules()
        self.preflight()
        run_scheduler()
