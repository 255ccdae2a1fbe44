"""A backup is a folder with a pg_dump archive and this description of it."""

from datetime import datetime
from pathlib import Path

import msgspec

from portal.env import StartupError

DUMP = "database.dump"
MANIFEST = "manifest.json"


class Manifest(msgspec.Struct, frozen=True):
    taken_at: datetime
    postgres_major: int
    # Of the encryption keys that a restore needs. The keys themselves are never in a backup.
    key_fingerprints: list[str]
    dump_sha256: str

    def encoded(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


def read_manifest(folder: Path) -> Manifest:
    try:
        (folder / DUMP).open("rb").close()
        return msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
    except (OSError, msgspec.DecodeError) as error:
        raise StartupError(f"{folder} is not a folder that `errata backup` made: {error}") from error
