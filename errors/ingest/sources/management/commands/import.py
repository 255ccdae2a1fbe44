# ruff: noqa: N999  The file's name is the command's.
import sys
from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import IO, Any

from django.core.management.base import BaseCommand, CommandError
from tqdm import tqdm

from errors.base.access.actors import Actor, command_line_actor
from errors.base.access.models import Application
from errors.base.vault.fingerprints import verify_keys
from errors.ingest.sources.files.importer import import_file
from errors.ingest.sources.files.reading import JoinedChunks
from errors.ingest.sources.models import Upload

CHUNK_BYTES = 256 * 1024


class Command(BaseCommand):
    help = "Loads logs from an NDJSON, JSON or CSV file, gzipped or not. Importing it again adds nothing."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="a path, or - for standard input")
        parser.add_argument("--app", default=Application.DEFAULT, metavar="SLUG")

    def handle(self, *, file: str, app: str, **_: Any) -> None:
        verify_keys()
        actor = command_line_actor(app)
        try:
            if file == "-":
                self._import(actor, "standard input", sys.stdin.buffer, size=None)
            else:
                path = Path(file)
                with path.open("rb") as opened:
                    self._import(actor, path.name, opened, size=path.stat().st_size or None)
        except OSError as error:
            raise CommandError(f"Cannot read {file}: {error.strerror}.") from error

    def _import(self, actor: Actor, name: str, file: IO[bytes], *, size: int | None) -> None:
        stream = JoinedChunks(iter(partial(file.read, CHUNK_BYTES), b""))
        totals = Upload()
        try:
            with tqdm(total=size, unit="B", unit_scale=True, disable=None, leave=False) as bar:
                for totals in import_file(actor, name, stream):
                    bar.set_postfix_str(f"{totals.records:,} records", refresh=False)
                    bar.update(stream.bytes_read - bar.n)
        finally:
            self._summarise(totals)
        if totals.quarantined and totals.quarantined == totals.records:
            raise CommandError(f"No record could be used. {totals.refusals[0]['reason']}")

    def _summarise(self, totals: Upload) -> None:
        self.stdout.write(
            f"{totals.accepted} accepted, {totals.duplicates} duplicates, "
            f"{totals.quarantined} quarantined, {totals.ignored} ignored"
        )
        for refusal in totals.refusals:
            self.stdout.write(f"Record {refusal['index'] + 1}: {refusal['reason']}")
        if totals.quarantined > len(totals.refusals):
            self.stdout.write("The others are on the Quarantine page.")
