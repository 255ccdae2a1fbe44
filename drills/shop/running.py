"""The shop's processes and databases, in both environments."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
from sqlalchemy import Engine, text

from drills.shop import outages
from drills.shop.ledger import Account, Contents, Row
from drills.shop.tables import Base, connect
from portal.datadir import DataDir
from portal.stack import servers
from portal.stack.postgres import PrivatePostgres
from portal.stack.process import Process
from tests.support.ports import free_port

ROOT = Path(__file__).parents[2]
ENVIRONMENTS = ("production", "staging")
SERVICES = ("orders", "billing")
# So that a failure and its retry often meet different processes.
PROCESSES = {("production", "orders"): 2}


@dataclass(frozen=True)
class Shop:
    # By environment and service.
    urls: dict[tuple[str, str], str]
    databases: dict[str, Engine]
    outage_file: Path
    http: httpx.Client

    def request(
        self, account: Account, service: str, method: str, path: str, body: bytes, headers: dict[str, str]
    ) -> bool:
        """Says whether it succeeded."""
        signed_in = {"Authorization": f"Bearer token-of-{account.customer}", "X-Tenant-ID": account.tenant}
        url = self.urls[account.environment, service] + path
        return self.http.request(method, url, content=body, headers=signed_in | headers).is_success

    def unsent_reports(self) -> int | None:
        """None until every service answers."""
        try:
            return sum(self.http.get(f"{url}/healthz").json()["unsent_reports"] for url in self.urls.values())
        except httpx.TransportError:
            return None

    def count(self, row: Row) -> int:
        account, table, item = row
        query = f"SELECT count(*) FROM {table} WHERE (tenant, customer, item) = (:tenant, :customer, :item)"
        with self.databases[account.environment].connect() as database:
            return int(database.scalar(text(query), account._asdict() | {"item": item}))

    def contents(self) -> Contents:
        found = Contents(Counter(), {})
        for environment, engine in self.databases.items():
            with engine.connect() as database:
                for table in ("orders", "charges", "top_ups"):
                    for _, tenant, customer, item in database.execute(Base.metadata.tables[table].select()):
                        found.rows[Account(environment, tenant, customer), table, item] += 1
                for tenant, customer, name, value in database.execute(text("TABLE settings")):
                    found.settings[Account(environment, tenant, customer), name] = value
        return found

    def save(self) -> None:
        self._for_each_table("CREATE TABLE saved_{0} AS TABLE {0}")

    def go_back(self) -> None:
        self._for_each_table("TRUNCATE {0}; INSERT INTO {0} TABLE saved_{0}")

    def _for_each_table(self, statement: str) -> None:
        for engine in self.databases.values():
            with engine.begin() as database:
                for table in Base.metadata.tables:
                    database.exec_driver_sql(statement.format(table))


@contextmanager
def open_shop(folder: Path, portal: httpx.Client, *, deduplicates: bool) -> Iterator[Shop]:
    """Gives each service a target in each environment, with no setting that it could leave out."""
    with ExitStack() as stack:
        data = DataDir(folder / "shop")
        stack.callback(servers.start_postgres(data, stack.enter_context(servers.claimed(data))).stop)
        urls = {(each, name): f"http://127.0.0.1:{free_port()}" for each in ENVIRONMENTS for name in SERVICES}
        database_urls = {each: PrivatePostgres(data).create_database(each) for each in ENVIRONMENTS}
        databases = {each: connect(url) for each, url in database_urls.items()}
        for engine in databases.values():
            stack.callback(engine.dispose)
            Base.metadata.create_all(engine)
        http = httpx.Client(timeout=60, trust_env=False, limits=httpx.Limits(max_keepalive_connections=0))
        shop = Shop(urls, databases, folder / "outage", stack.enter_context(http))
        outages.announce(shop.outage_file, None)
        key = portal.post("/api/v1/keys", json={"role": "ingest"}).raise_for_status().json()["key"]
        for (environment, service), url in urls.items():
            target = {"service_name": service, "base_url": url, "environments": [environment]}
            made = portal.post("/api/v1/replay-targets", json=target | {"idempotent": deduplicates})
            settings = {
                "PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'sdk/python'}",
                "ERRATA_URL": str(portal.base_url),
                "ERRATA_KEY": key,
                "ERRATA_SERVICE": service,
                "ERRATA_ENVIRONMENT": environment,
                "ERRATA_REPLAY_SECRET": made.raise_for_status().json()["signing_secret"],
                "ERRATA_SPOOL_DIR": str(folder / f"spool-{environment}-{service}"),
                "SHOP_DATABASE_URL": database_urls[environment],
                "SHOP_BILLING_URL": urls[environment, "billing"],
                "SHOP_DEDUPLICATES": str(deduplicates),
                "SHOP_OUTAGE_FILE": str(shop.outage_file),
            }
            command = [sys.executable, "-m", "uvicorn", f"drills.shop.services:{service}"]
            command += [
                f"--port={httpx.URL(url).port}",
                f"--workers={PROCESSES.get((environment, service), 1)}",
            ]
            process = Process(
                service, command, os.environ | settings, folder / f"{environment}-{service}.log"
            )
            process.start()
            stack.callback(process.stop)
        process.wait_until(lambda: shop.unsent_reports() is not None)
        yield shop
