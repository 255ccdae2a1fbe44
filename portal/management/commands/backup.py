from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser

from portal import env
from portal.production.backup import back_up


class Command(BaseCommand):
    help = "Copies the database into a new folder. The encryption key is not in it."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path, help="it must not exist yet")

    def handle(self, *, folder: Path, **_: Any) -> None:
        manifest = back_up(settings.DATA, folder.absolute())
        home = "ERRATA_ENCRYPTION_KEYS" if env.text("ERRATA_ENCRYPTION_KEYS") else settings.DATA.secrets_file
        self.stdout.write(
            f"Backed up to {folder}.\n"
            f"It cannot be restored without the encryption key ({', '.join(manifest.key_fingerprints)}), "
            f"which it does not hold.\nKeep a copy of {home}, apart from the backups."
        )
