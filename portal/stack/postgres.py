"""The private PostgreSQL server of a data directory."""

import os
import pwd
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql

from portal.datadir import DataDir
from portal.env import StartupError
from portal.stack import programs
from portal.stack.process import Process

SETTINGS = {
    "listen_addresses": "",
    "shared_buffers": "256MB",
    "work_mem": "16MB",
    "max_wal_size": "4GB",
    "max_connections": "200",
    # A query over every day's partition locks each of them and their indexes.
    "max_locks_per_transaction": "512",
    "random_page_cost": "1.1",
    "jit": "off",
    # Statements and row details hold users' data.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}


class PrivatePostgres:
    def __init__(self, data: DataDir) -> None:
        self.data = data
        self.account = _unprivileged_account() if os.geteuid() == 0 else None
        data.postgres.mkdir(mode=0o700, exist_ok=True)
        self.options: dict[str, Any] = {"cwd": "/"}
        self.home = data.postgres
        if self.account:
            for folder in (data.postgres, data.sockets):
                os.chown(folder, self.account.pw_uid, self.account.pw_gid)
            # An inherited handle lets the account reach this one folder, however closed its parents are.
            handle = os.open(data.postgres, os.O_RDONLY)
            self.home = Path(f"/proc/self/fd/{handle}")
            self.options |= {
                "user": self.account.pw_uid,
                "group": self.account.pw_gid,
                "extra_groups": [],
                "pass_fds": (handle,),
            }

    def process(self, major: int | None = None) -> Process:
        """`major` chooses the version of a new cluster. An existing one keeps its own."""
        cluster = self.data.postgres / "data"
        major = int((cluster / "PG_VERSION").read_text()) if cluster.exists() else major
        folder = programs.postgres_folder(major, user=self.account.pw_name if self.account else None)
        if not cluster.exists():
            self._initialise(folder)

        def forget_last_run() -> None:
            # A reused or unreaped process id in these would block the start. PostgreSQL's shared
            # memory check still refuses to run beside a survivor.
            (cluster / "postmaster.pid").unlink(missing_ok=True)
            (self.data.sockets / ".s.PGSQL.5432.lock").unlink(missing_ok=True)

        settings = [f"--{name}={value}" for name, value in SETTINGS.items()]
        return Process(
            "PostgreSQL",
            [folder / "postgres", "-D", self.home / "data", "-k", self.data.sockets, "-p", "5432", *settings],
            log=self.data.path / "postgres.log",
            stop_signal=signal.SIGINT,
            options=self.options,
            before_start=forget_last_run,
        )

    def accepts_connections(self) -> bool:
        try:
            psycopg.connect(self.data.private_database_url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True

    def create_database(self, name: str) -> str:
        """Creates it unless it exists, and returns its URL."""
        with psycopg.connect(self.data.private_database_url("postgres"), autocommit=True) as connection:
            if not connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchone():
                connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        return self.data.private_database_url(name)

    def _initialise(self, folder: Path) -> None:
        """Builds the cluster aside and renames it, so that an interrupted first run leaves nothing behind."""
        draft, password = self.data.postgres / "new", self.data.postgres / "password"
        shutil.rmtree(draft, ignore_errors=True)
        password.write_text(self.data.secret("database_password"))
        password.chmod(0o644)
        locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        command = [
            *(str(folder / "initdb"), "-D", str(self.home / "new"), "-U", "errata", "-E", "UTF8"),
            *(f"--locale={locale}", "--auth=scram-sha-256", f"--pwfile={self.home / 'password'}"),
        ]
        result = subprocess.run(command, capture_output=True, text=True, check=False, **self.options)
        password.unlink()
        if result.returncode:
            raise StartupError(f"initdb failed: {' '.join(result.stderr.split())}")
        draft.rename(self.data.postgres / "data")


def _unprivileged_account() -> pwd.struct_passwd:
    """PostgreSQL refuses to run as root."""
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")
