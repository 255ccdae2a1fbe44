"""One web process on its own PostgreSQL and Redis. With no worker, nothing is ever replayed or alerted."""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from portal.datadir import DataDir
from portal.stack import servers
from tests.support.processes import ERRATA, Roles, Services


@dataclass(frozen=True)
class Web:
    port: int
    pid: int
    # An admin's.
    key: str
    log: Path


@contextmanager
def web_alone(folder: Path, **settings: str) -> Iterator[Web]:
    data = DataDir(folder / "data")
    settings["ERRATA_DATA_DIR"] = str(data.path)
    with ExitStack() as stack:
        roles = Roles(Services(data, stack.enter_context(servers.claimed(data)), stack), folder, "errata")
        environment = roles.environment(**settings)
        subprocess.run([ERRATA, "migrate", "--verbosity=0", "--skip-checks"], env=environment, check=True)
        key = subprocess.check_output(
            [ERRATA, "key", "create", "--role", "admin"], env=environment, text=True
        )
        stack.callback(lambda: [process.kill() for process in roles.started])
        web = roles.web(**settings)
        yield Web(urlsplit(web.url).port, web.pid, key.strip(), web.log)
