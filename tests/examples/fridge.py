"""The example service under uvicorn, on a PostgreSQL database of its own."""

from contextlib import contextmanager
from uuid import uuid4

import psycopg

from errata_sdk import Errata
from examples.fridge.app import create_app
from tests.sdk.peers import serving
from tests.support.ports import free_port

ADD = "/api/v1/fridge/add-by-text"
SIGNED_IN = {"Authorization": "Bearer demo-token-1"}
EMPTY = {"products": 0, "history": 0, "errata_keys": 0}


class Fridge:
    """`options` are those of `Errata`. Its address, database and spool outlast a restart."""

    def __init__(self, services, folder, **options):
        self.database = services.create_database(f"fridge_{uuid4().hex}")
        self.options = {"spool_dir": folder / "spool"} | options
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def become_target(self, admin, **settings):
        target = {"service_name": "food_fastapi", "base_url": self.url, "idempotent": True} | settings
        answer = admin.post("/api/v1/replay-targets", json=target).raise_for_status()
        self.options["replay_secret"] = answer.json()["signing_secret"]

    @contextmanager
    def running(self, *, bug):
        self.errata = Errata("food_fastapi", **self.options)
        app = create_app(self.database, self.errata)
        app.state.bug = bug
        with serving(app, self.port) as self.client:
            yield

    def add(self, product, **headers):
        headers = SIGNED_IN | {"Idempotency-Key": str(uuid4())} | headers
        return self.client.post(ADD, json={"products": [product]}, headers=headers)

    def query(self, sql):
        with psycopg.connect(self.database) as db:
            return db.execute(sql).fetchall()

    def rows(self):
        return {table: self.query(f"SELECT count(*) FROM {table}")[0][0] for table in EMPTY}
