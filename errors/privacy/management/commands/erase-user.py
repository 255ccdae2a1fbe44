# ruff: noqa: N999  The file gives the command its name.
import time
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from tqdm import tqdm

from errors.base.access.actors import command_line_actor
from errors.base.access.models import Application
from errors.base.core.failures import OutageError
from errors.base.core.personal_data import Place
from errors.privacy.erasing import continue_erasure, erase_user, preview_erasure
from errors.privacy.models import Stage

REPORT_SECONDS = 0.5


class Command(BaseCommand):
    help = "Erases one user's data for good. Without --yes it only shows what would go."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user_id")
        parser.add_argument("--app", default=Application.DEFAULT, help="the application's short name")
        parser.add_argument("--reason", default="", help="for the audit log")
        parser.add_argument("--yes", action="store_true", help="erase")

    def handle(self, *, user_id: str, app: str, reason: str, yes: bool, **_: Any) -> None:
        actor = command_line_actor(app)
        if not yes:
            found = preview_erasure(actor, user_id)
            self.stdout.write(f"Logs: {found.logs}. Operations not yet recovered: {found.unrecovered}.")
            for place, count in found.changes.items():
                if count and place != Place.LOGS:
                    self.stdout.write(f"{place.label}: {count}.")
            if found.forwarded != 0:
                self.stdout.write(f"Documents in OpenSearch: {found.forwarded or 'unknown'}.")
            raise CommandError("Nothing was erased. Add --yes to erase.")
        erasure = erase_user(actor, user_id, reason=reason)
        with tqdm(total=erasure.rows_expected, unit=" rows", disable=None) as bar:
            while not erasure.finished_at:
                try:
                    erasure = continue_erasure(erasure, seconds=REPORT_SECONDS)
                except OutageError as error:
                    raise CommandError(
                        f"Erased in PostgreSQL, but not yet in OpenSearch ({error}). The workers keep trying."
                    ) from error
                bar.set_description_str(erasure.get_stage_display(), refresh=False)
                bar.update(erasure.rows_done - bar.n)
                if erasure.stage == Stage.IMPORTS:
                    time.sleep(REPORT_SECONDS)
        self.stdout.write(f"Erased. Logs blanked: {erasure.logs}.")
