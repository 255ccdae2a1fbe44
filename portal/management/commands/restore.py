from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser

from portal.production.restore import restore


class Command(BaseCommand):
    help = "Loads a backup into a new data directory or an empty database, with replay paused."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path, help="made by `errata backup`")
        parser.add_argument("--secrets", type=Path, help="your copy of the old data directory's secrets.json")

    def handle(self, *, folder: Path, secrets: Path | None, **_: Any) -> None:
        manifest = restore(settings.DATA, folder, secrets_file=secrets)
        self.stdout.write(
            f"Restored to {manifest.taken_at:%Y-%m-%d %H:%M:%S} UTC.\n"
            "Replay is paused, because what was sent after that time is not recorded here.\n"
            "Check with your services before you resume a job or start one."
        )
