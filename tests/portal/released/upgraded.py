"""Today's Errata on the released data, an hour after that data was made, whatever the real date."""

import json
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

import httpx
import psycopg

from portal.datadir import DataDir
from portal.production.manifest import read_manifest
from portal.stack import servers
from tests.support.clock import Clock
from tests.support.instance import Instance
from tests.support.target import LedgerTarget
from tests.support.waiting import eventually

HERE = Path(__file__).parent
FACTS = json.loads((HERE / "facts.json").read_text())


class Upgraded:
    """Logs and jobs go by the names that `make` gave them."""

    def __init__(self, portal, clock, service, client):
        self.portal, self.clock, self.service, self.client = portal, clock, service, client

    def call(self, path, body=None):
        answer = self.client.post(path, json=body)
        assert answer.is_success, answer.text
        return answer.json()

    def get(self, path, **parameters):
        return self.client.get(path, params=parameters).raise_for_status().json()

    def rows(self, query, *parameters):
        url = DataDir(self.portal.data_dir).private_database_url()
        with psycopg.connect(url, autocommit=True) as connection:
            cursor = connection.execute(query, parameters)
            return cursor.fetchall() if cursor.description else None

    def operation_id(self, log_id):
        query = "SELECT operation_id FROM log_recovery WHERE log_id = %s"
        return eventually(lambda: self.rows(query, log_id))[0][0]

    def operation(self, name):
        """The one that the log is in now."""
        return self.get(f"operations/{self.operation_id(FACTS['logs'][name]['id'])}")

    def fail_again(self, name, context=None, **changes):
        """Reports the same request as failing now, and returns the id of the operation that the log joins."""
        record = FACTS["logs"][name]["record"]
        record = record | {"request_context": record["request_context"] | (context or {})}
        anew = {"timestamp": self.clock.now().isoformat(), "event_id": uuid4().hex}
        assert self.call("error-logs", record | anew | {"correlation_id": uuid4().hex} | changes)["accepted"]
        return self.operation_id(self.rows("SELECT max(id) FROM fact_error_logs")[0][0])

    def run(self, job_id, action="start"):
        """The requests that the job sent."""
        job, before = f"replay-jobs/{job_id}", len(self.service.requests)
        eventually(lambda: self.get(job)["state"] != "preparing")
        self.call(f"{job}/{action}")
        eventually(lambda: self.get(job)["state"] == "finished")
        return self.service.requests[before:]

    def replay(self, *names):
        ids = [FACTS["logs"][name]["id"] for name in names]
        return self.run(self.call("replay-jobs", {"log_ids": ids})["id"])


@contextmanager
def upgraded(folder, major):
    with ExitStack() as stack:
        clock, service = stack.enter_context(Clock()), stack.enter_context(LedgerTarget())
        clock.set(read_manifest(HERE).taken_at + timedelta(hours=1))
        portal = Instance(folder)
        portal.environment |= clock.environment | {"ERRATA_WEB_PROCESSES": "1"}
        _create_cluster(DataDir(portal.data_dir), major)
        restored = portal.run("restore", str(HERE))
        assert restored.returncode == 0, restored.stderr
        portal.start()
        stack.push(portal)
        headers = {"Authorization": f"Bearer {FACTS['keys']['admin']}"}
        client = httpx.Client(base_url=f"{portal.url}/api/v1/", headers=headers, timeout=60)
        made = Upgraded(portal, clock, service, stack.enter_context(client))
        # Not through the API, which would ask for the credentials again.
        made.rows("UPDATE replay_target SET base_url = %s || '/' || service_name", service.url)
        yield made


def _create_cluster(data, major):
    data.path.mkdir(mode=0o700)
    data.write_secrets(json.loads((HERE / "secrets.json").read_text()))
    with servers.claimed(data) as lock:
        servers.start_postgres(data, lock, major).stop()
