"""Takes a consistent copy of the database while the portal keeps working."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from django.db import connection, transaction
from django.utils import timezone
from tqdm import tqdm

from errors.base.vault.models import KeyFingerprint
from portal import env
from portal.datadir import DataDir
from portal.env import StartupError
from portal.production.clients import CHUNK_BYTES, Clients
from portal.production.fitness import ask, server_major
from portal.production.manifest import DUMP, MANIFEST, Manifest
from portal.production.private import database_running


def back_up(data: DataDir, folder: Path) -> Manifest:
    """`folder` appears only once the backup is whole and on disk."""
    if folder.exists():
        raise StartupError(f"{folder} exists. Name a new folder: a backup never replaces another.")
    if not env.text("DATABASE_URL") and not data.postgres.exists():
        raise StartupError(f"{data.path} holds no database. Pass --data-dir, or set DATABASE_URL.")
    with database_running(data):
        try:
            draft = Path(tempfile.mkdtemp(prefix=f".{folder.name}.unfinished-", dir=folder.parent))
            try:
                manifest = _dump_into(draft)
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
            _sync(folder, folder.parent)
        except OSError as error:
            raise StartupError(f"Cannot write {folder}: {error.strerror}.") from error
    return manifest


@transaction.atomic
def _dump_into(folder: Path) -> Manifest:
    with connection.cursor() as cursor:
        # pg_dump shares this snapshot, so the fingerprints are exactly those of the rows it copies.
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
    clients, taken_at = Clients(), timezone.now()
    if KeyFingerprint._meta.db_table not in connection.introspection.table_names():
        raise StartupError("This database holds no Errata data. Check DATABASE_URL.")
    fingerprints = sorted(KeyFingerprint.objects.values_list("pk", flat=True))
    digest = _write(folder / DUMP, _archive(clients, ask("SELECT pg_export_snapshot()")))
    manifest = Manifest(taken_at, server_major(), fingerprints, digest)
    _write(folder / MANIFEST, [manifest.encoded()])
    return manifest


def _archive(clients: Clients, snapshot: str) -> Iterator[bytes]:
    options = ["--format=custom", "--compress=1", "--no-password", f"--snapshot={snapshot}"]
    with (
        clients.running("pg_dump", clients.database, *options, stdout=subprocess.PIPE) as dump,
        tqdm(desc="Backing up", unit="B", unit_scale=True, disable=None) as progress,
    ):
        assert dump.stdout
        while chunk := dump.stdout.read(CHUNK_BYTES):
            progress.update(len(chunk))
            yield chunk


def _write(path: Path, chunks: Iterable[bytes]) -> str:
    """Returns the SHA-256 of what it wrote."""
    digest = hashlib.sha256()
    path.touch(mode=0o600)
    with path.open("wb") as file:
        for chunk in chunks:
            digest.update(chunk)
            file.write(chunk)
    _sync(path)
    return digest.hexdigest()


def _sync(*paths: Path) -> None:
    for path in paths:
        handle = os.open(path, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
