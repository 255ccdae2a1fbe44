"""Loads a backup into an empty database, and leaves replay paused.

The load commits with the table of replay jobs under another name. It gets its name back in the transaction
that pauses replay, so no worker can send in between, even one that is already running, even after a crash.
"""

import hashlib
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from tqdm import tqdm

from errors.base.vault.keyring import keyring
from portal import env
from portal.datadir import DataDir
from portal.env import StartupError
from portal.production.clients import CHUNK_BYTES, Clients
from portal.production.fitness import refuse_unfit_database, server_major
from portal.production.manifest import DUMP, Manifest, read_manifest
from portal.production.private import database_running
from replay.models import Job
from replay.pausing import pause_everything

JOBS = Job._meta.db_table
HELD_JOBS = f"{JOBS}_until_restored"
SECRET_NAMES = ("secret_key", "encryption_keys", "database_password")


def restore(data: DataDir, folder: Path, *, secrets_file: Path | None = None) -> Manifest:
    manifest = read_manifest(folder)
    secrets = _adopt(data, secrets_file) if secrets_file else None
    _require_keys(manifest)
    _require_intact(folder / DUMP, manifest)
    if secrets:
        data.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        data.write_secrets(secrets)
    with database_running(data, major=manifest.postgres_major):
        if not is_unfinished():
            _require_empty_database(manifest)
            _load(folder / DUMP)
        _release(manifest)
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")
    return manifest


def is_unfinished() -> bool:
    return HELD_JOBS in connection.introspection.table_names()


def _adopt(data: DataDir, file: Path) -> dict[str, str]:
    """Reads a saved secrets.json and makes this process use it."""
    if env.text("ERRATA_ENCRYPTION_KEYS"):
        raise StartupError("Give the keys once: unset ERRATA_ENCRYPTION_KEYS, or leave out --secrets.")
    try:
        saved = json.loads(file.read_bytes())
        secrets = {name: str(saved[name]) for name in SECRET_NAMES}
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise StartupError(f"{file} is not a readable copy of a data directory's secrets.json.") from error
    if data.secrets_file.exists() and any(data.secret(name) != secrets[name] for name in SECRET_NAMES):
        raise StartupError(f"{data.path} belongs to another instance. Restore into a new --data-dir.")
    settings.SECRET_KEY = secrets["secret_key"]
    settings.ENCRYPTION_KEYS = secrets["encryption_keys"].split()
    return secrets


def _require_keys(manifest: Manifest) -> None:
    held = {fingerprint.hex() for fingerprint in keyring()} if settings.ENCRYPTION_KEYS else set()
    if missing := sorted(set(manifest.key_fingerprints) - held):
        raise StartupError(
            f"This backup needs the encryption key with fingerprint {', '.join(missing)}. Pass --secrets "
            "with your copy of secrets.json, or set ERRATA_ENCRYPTION_KEYS. Nothing was changed."
        )


def _require_empty_database(manifest: Manifest) -> None:
    if connection.introspection.table_names():
        raise StartupError(
            "The database is not empty, and a restore never overwrites. Use a new --data-dir, or a new "
            "database that has not been migrated. Nothing was changed."
        )
    refuse_unfit_database()
    if (major := server_major()) < manifest.postgres_major:
        raise StartupError(f"This backup needs PostgreSQL {manifest.postgres_major} or newer, not {major}.")


def _load(dump: Path) -> None:
    """All or nothing: psql rolls back unless it is sent the COMMIT, and only a whole dump earns it."""
    clients = Clients()
    strict = ["--no-psqlrc", "--no-password", "--quiet", "--set=ON_ERROR_STOP=1"]
    portable = ["--no-owner", "--no-privileges", "--no-comments", "--no-tablespaces", "--file=-"]
    with clients.running(
        "psql", clients.database, *strict, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as psql:
        assert psql.stdin
        psql.stdin.write(b"BEGIN;\n")
        psql.stdin.flush()
        try:
            with clients.running("pg_restore", *portable, stdin=subprocess.PIPE, stdout=psql.stdin) as reader:
                assert reader.stdin
                reader.stdin.writelines(_chunks(dump, "Restoring"))
        except StartupError:
            # When psql gave up first, its complaint is the cause.
            psql.communicate()
            if psql.returncode:
                return
            raise
        print("Building the indexes.", flush=True)
        psql.stdin.write(f"RESET search_path; ALTER TABLE {JOBS} RENAME TO {HELD_JOBS}; COMMIT;\n".encode())


def _require_intact(dump: Path, manifest: Manifest) -> None:
    digest = hashlib.sha256()
    for chunk in _chunks(dump, "Checking"):
        digest.update(chunk)
    if digest.hexdigest() != manifest.dump_sha256:
        raise StartupError(
            f"{dump} is damaged: its checksum differs from the manifest's. Nothing was changed."
        )


def _chunks(dump: Path, step: str) -> Iterator[bytes]:
    progress = tqdm(desc=step, total=dump.stat().st_size, unit="B", unit_scale=True, disable=None)
    with dump.open("rb") as file, progress:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk
            progress.update(len(chunk))


@transaction.atomic
def _release(manifest: Manifest) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"ALTER TABLE {HELD_JOBS} RENAME TO {JOBS}")
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    pause_everything(
        f"Restored from a backup taken at {manifest.taken_at:%Y-%m-%d %H:%M} UTC. "
        "What was sent after that is not recorded."
    )
