"""Finds the PostgreSQL and Redis programs, and fetches conda-forge's when none is installed."""

import asyncio
import fcntl
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from portal import env
from portal.env import StartupError

OLDEST_POSTGRES = 15
FETCHED_POSTGRES = 18


def postgres_folder(major: int | None, *, user: str | None) -> Path:
    """A folder of programs that `user` can run, of the cluster's major version when it has one."""
    for folder in _installed_postgres_folders():
        found = _major_version(folder, user)
        if found >= OLDEST_POSTGRES and major in (None, found):
            return folder
    major = major or FETCHED_POSTGRES
    return _fetched(f"postgresql={major}", folder=f"postgresql-{major}")


def redis_program() -> Path:
    installed = shutil.which("redis-server") or shutil.which("valkey-server")
    return Path(installed) if installed else _fetched("valkey-server", folder="valkey") / "valkey-server"


def _installed_postgres_folders() -> Iterator[Path]:
    if on_path := shutil.which("initdb"):
        yield Path(on_path).resolve().parent
    yield from sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)


def _major_version(folder: Path, user: str | None) -> int:
    try:
        banner = subprocess.check_output([folder / "postgres", "--version"], user=user, cwd="/", text=True)
    except (OSError, subprocess.CalledProcessError):
        return 0
    number = re.search(r"\d+", banner)
    return int(number[0]) if number else 0


def _cache() -> Path:
    if os.geteuid() == 0:
        # PostgreSQL runs as another user, who cannot enter root's home.
        return Path("/var/cache/errata")
    return Path(env.text("XDG_CACHE_HOME", "~/.cache")).expanduser() / "errata"


def _fetched(spec: str, *, folder: str) -> Path:
    prefix = _cache() / folder
    complete = prefix / ".complete"
    if not complete.exists():
        umask = os.umask(0o022)
        try:
            prefix.mkdir(parents=True, exist_ok=True)
            with (_cache() / "lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                print(f"Fetching {spec} from conda-forge into {prefix}", file=sys.stderr)
                asyncio.run(_install(spec, prefix))
            complete.touch()
        except Exception as error:  # rattler's exceptions share no base class.
            cause = str(error).strip().partition("\n")[0]
            raise StartupError(
                f"Cannot fetch {spec} ({cause}). Install it, or set DATABASE_URL and REDIS_URL."
            ) from error
        finally:
            os.umask(umask)
    return prefix / "bin"


async def _install(spec: str, prefix: Path) -> None:
    import rattler  # Large, and needed once per machine.

    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=_cache() / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, prefix, cache_dir=_cache() / "packages", execute_link_scripts=False, show_progress=True
    )
