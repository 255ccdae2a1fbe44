"""`shop_tasks` in a real worker, on a real broker, beside the real portal's code."""

import json
import os
import sys
from pathlib import Path
from uuid import uuid4

import psycopg

from errata_sdk import Errata
from errors.ingest.batches import ingest
from portal.stack.process import Process
from replay.asking.settling import take_workers_answers
from replay.delivery.task_results import TASK_RESULT
from tests.sdk.peers import sdk_environment
from tests.sdk.shop_tasks import create_app
from tests.support.logs import add_logs
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]


class Shop:
    """Its worker outlasts each test's data, so it reports to a stand-in, and the test passes that on."""

    def __init__(self, broker, backend_url, services, portal, folder):
        self.broker, self.portal, self.folder = broker, portal, folder
        self.database = services.create_database(f"shop_{uuid4().hex}")
        settings = {
            "broker": broker.url,
            "backend": backend_url,
            "database": self.database,
        }
        self.errata = Errata("shop", url=portal.url, key="ingest-key", spool_dir=folder / "client")
        self.app = create_app(**settings, folder=folder, errata=self.errata)
        self.app.create_tables()
        self._query("CREATE TABLE ledger (entry text, correlation_id text, is_replay boolean)")
        environment = {name: value for name, value in os.environ.items() if not name.startswith("DJANGO_")}
        environment |= {f"SHOP_{name.upper()}": value for name, value in settings.items()}
        environment |= sdk_environment(portal, folder) | {"SHOP_DIR": str(folder), "C_FORCE_ROOT": "1"}
        self._command = [
            sys.executable,
            "-m",
            "celery",
            "-A",
            "tests.sdk.shop_tasks:app",
            "worker",
            "-c",
            "2",
        ]
        self._command += ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        self.worker = Process(
            "worker", self._command, environment, folder / "worker.log", options={"cwd": ROOT}
        )

    def restart(self, *options):
        """Kills the whole worker, if one runs."""
        self.worker.command = [*self._command, *options]
        self.worker.start()

    def reset(self):
        self._query("TRUNCATE ledger")
        self.portal.logs.clear()
        self.portal.task_results.clear()
        (self.folder / "bug").touch()

    def fix(self):
        (self.folder / "bug").unlink()

    def __getattr__(self, name):
        return self.app.tasks[f"shop.{name}"]

    def hanging(self, entry):
        """Waits until that task hangs, and gives its process id."""
        path = self.folder / f"{entry}.pid"
        eventually(path.exists)
        pid = int(path.read_text())
        path.unlink()
        return pid

    def ledger(self, columns="entry"):
        return sorted(row if row[1:] else row[0] for row in self._query(f"SELECT {columns} FROM ledger"))

    def logs(self, application, count=1):
        """Waits for that many reports, and stores them."""
        self.portal.wait_for_logs(count)
        return add_logs(application, _taken(self.portal.logs))

    def relay(self, application):
        if results := _taken(self.portal.task_results):
            assert ingest(application, results, kind=TASK_RESULT).errors == []
            take_workers_answers()
        return results

    def _query(self, sql):
        with psycopg.connect(self.database) as db:
            cursor = db.execute(sql)
            return cursor.fetchall() if cursor.description else None


def _taken(records):
    return [json.dumps(records.pop(0)).encode() for _ in range(len(records))]
