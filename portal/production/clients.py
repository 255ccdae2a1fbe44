"""Runs PostgreSQL's own client programs against the portal's database."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from django.db import connection
from psycopg.conninfo import make_conninfo

from portal.env import StartupError
from portal.production.fitness import ask, server_major
from portal.stack import programs

CHUNK_BYTES = 1024 * 1024


def behind_pooler() -> bool:
    """A pooler tells its clients a process id of its own making."""
    return bool(ask("SELECT pg_backend_pid()") != connection.connection.info.backend_pid)


class Clients:
    def __init__(self) -> None:
        if behind_pooler():
            # They empty `search_path` for the session, which a pooler would then lend to the portal.
            raise StartupError(
                "DATABASE_URL leads to a connection pooler. For this command, point it at PostgreSQL itself."
            )
        self.folder = _folder_of(server_major())
        database = connection.settings_dict
        given = {"dbname": "NAME", "user": "USER", "host": "HOST", "port": "PORT"}
        parts = {name: database[key] for name, key in given.items() if database[key]}
        self.database = f"--dbname={make_conninfo(**parts, **database['OPTIONS'])}"
        # Any local user can read a command line.
        self.environment = os.environ | ({"PGPASSWORD": database["PASSWORD"]} if database["PASSWORD"] else {})

    @contextmanager
    def running(self, name: str, *arguments: str, **streams: Any) -> Iterator[subprocess.Popen[bytes]]:
        """Waits for the program at the end of the block, and raises with its complaint if it failed."""
        with TemporaryFile() as complaints:
            command = [str(self.folder / name), *arguments]
            program = subprocess.Popen(command, env=self.environment, stderr=complaints, **streams)
            try:
                yield program
            except BrokenPipeError:
                if not program.wait():
                    raise
            except BaseException:
                program.kill()
                raise
            finally:
                if program.returncode is None:
                    program.communicate()
            if program.returncode:
                complaints.seek(0)
                # Later lines quote rows.
                cause = complaints.readline().decode(errors="replace").strip()
                raise StartupError(f"{name} failed: {cause or 'it was interrupted'}")


def _folder_of(major: int) -> Path:
    """Older programs refuse the server, and newer ones write statements that it does not know."""
    on_path = [Path(found).resolve().parent for found in [shutil.which("pg_dump")] if found]
    for folder in (Path(f"/usr/lib/postgresql/{major}/bin"), *on_path):
        if (folder / "pg_dump").exists():
            banner = subprocess.check_output([folder / "pg_dump", "--version"], text=True)
            if re.findall(r"\d+", banner)[:1] == [str(major)]:
                return folder
    return programs.postgres_folder(major, user=None)
