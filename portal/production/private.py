"""Lets a command use a data directory's PostgreSQL whether or not `errata up` is running."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.db import connection

from portal import env
from portal.datadir import DataDir
from portal.stack import servers


@contextmanager
def database_running(data: DataDir, *, major: int | None = None) -> Iterator[None]:
    """`major` is the version for a cluster that does not exist yet."""
    with ExitStack() as stack:
        if not env.text("DATABASE_URL") and not servers.is_listening(data.sockets / ".s.PGSQL.5432"):
            lock = stack.enter_context(servers.claimed(data))
            stack.callback(servers.start_postgres(data, lock, major).stop)
            stack.callback(connection.close)
            # Settings were read before this start chose a folder for the socket.
            connection.settings_dict.update(HOST=str(data.sockets), PASSWORD=data.secret("database_password"))
        yield
