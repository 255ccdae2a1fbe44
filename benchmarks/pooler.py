"""PgBouncer in transaction mode, between the processes that a benchmark starts and PostgreSQL."""

from contextlib import ExitStack

from portal.datadir import DataDir
from tests.portal.production.cluster import accepts, pgbouncer
from tests.support.ports import free_port
from tests.support.processes import Services


class PooledServices(Services):
    def __init__(self, data: DataDir, lock: int, cleanup: ExitStack) -> None:
        super().__init__(data, lock, cleanup)
        self.port = free_port()
        pooler = pgbouncer(data, self.port, data.path, pool="")
        cleanup.callback(pooler.kill)
        pooler.start()
        pooler.wait_until(lambda: accepts(self.port))

    def database_url(self, name: str) -> str:
        return f"postgresql://errata:{self.data.secret('database_password')}@127.0.0.1:{self.port}/{name}"
