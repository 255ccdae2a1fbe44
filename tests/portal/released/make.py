"""Made this folder's data with commit 90efc8b: python -m tests.portal.released.make

The data stands for what users have stored, so never make it again with later code. Give a later release a
folder of its own. The keys in `secrets.json` and `facts.json` guard nothing but this data.
"""

import base64
import gzip
import json
import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psycopg

from portal.datadir import DataDir
from tests.support.clock import Clock
from tests.support.instance import Instance
from tests.support.target import LedgerTarget, Reply
from tests.support.waiting import eventually

HERE = Path(__file__).parent
MADE_AT = datetime(2026, 4, 14, 10, tzinfo=UTC)
# Enough for a segment of the search index.
FILLER_LOGS = 1100
TABLES = (
    "SELECT relname FROM pg_class WHERE relkind IN ('r', 'p') AND NOT relispartition AND relnamespace = 2200"
)
TARGETS = {
    "shop": {"auth": {"headers": {"X-Api-Key": "released-target-key"}}},
    "wallet": {"idempotent": True, "auth": {"jwt": {"key": "released-jwt-key-" * 2, "algorithm": "HS256"}}},
    **{name: {} for name in ("orders", "sandbox", "crm", "store", "checkout", "billing")},
}


class Maker:
    def __init__(self, portal, clock, service):
        self.portal, self.clock, self.service = portal, clock, service
        self.client = portal.client()
        self.logs, self.jobs, self.signing_secrets = {}, {}, {}

    def call(self, path, body=None, method="POST", **options):
        answer = self.client.request(method, f"/api/v1/{path}", json=body, **options)
        assert answer.is_success, answer.text
        return answer.json()

    def get(self, path, **parameters):
        return self.call(path, method="GET", params=parameters)

    def rows(self, query):
        with psycopg.connect(DataDir(self.portal.data_dir).private_database_url()) as connection:
            return connection.execute(query).fetchall()

    def wait_for_readers(self):
        eventually(lambda: not self.rows("SELECT FROM log_feed"))

    def log(self, name, service="shop", body=None, *, context=None, **fields):
        """Its message names it, and so do its user and path unless `context` says otherwise."""
        request = {"user_id": f"user-{name}", "method": "POST", "endpoint": f"/api/v1/{name}"}
        request |= {"content_type": "application/json"} | (context or {})
        record = {
            "timestamp": (self.clock.now() - timedelta(minutes=5)).isoformat(),
            "correlation_id": f"trace-{name}",
            "service_name": service,
            "environment": "production",
            "error_code": "ERR-702",
            "exception_class": "DataError",
            "message": f"Failed {name}",
            "http_status": 500,
            "request_context": {key: value for key, value in request.items() if value is not None},
            "raw_payload": '{"items": ["ГРЕЧКА"],  "price": 1.10}' if body is None else body,
        } | fields
        record = {key: value for key, value in record.items() if value is not None}
        assert self.call("error-logs", record)["accepted"] == 1
        [(log_id,)] = self.rows("SELECT max(id) FROM fact_error_logs")
        query = f"SELECT operation_id FROM log_recovery WHERE log_id = {log_id}"
        [(operation_id,)] = eventually(lambda: self.rows(query))
        self.logs[name] = {"id": log_id, "operation": operation_id, "record": record}
        return operation_id

    def preview(self, name, operation_ids, **options):
        self.jobs[name] = self.call("replay-jobs", {"operation_ids": operation_ids} | options)["id"]
        return f"replay-jobs/{self.jobs[name]}"

    def replay(self, name, operation_ids, ending="finished", **options):
        job = self.preview(name, operation_ids, **options)
        self.call(f"{job}/start")
        eventually(lambda: self.get(job)["state"] == ending)

    def add_old_logs(self):
        self.log("held", body='{"password": "held-hunter2",  "price": 1.10}')
        edited = self.log("held-edited")
        self.call(f"operations/{edited}/edit", {"patch": [{"op": "first", "path": "/items"}]})

    def add_targets(self):
        for name, settings in TARGETS.items():
            values = {"service_name": name, "base_url": f"{self.service.url}/{name}"} | settings
            self.signing_secrets[name] = self.call("replay-targets", values)["signing_secret"]

    def add_jobs(self):
        fix = [{"op": "first", "path": "/items"}]
        self.service.script = lambda received: {
            "/shop/api/v1/in-doubt": Reply(500),
            "/shop/api/v1/rejected": Reply(422, {"detail": "No such product"}),
        }.get(received.target, Reply())
        self.replay("finished", [self.log(name) for name in ("delivered", "in-doubt", "rejected")])
        self.replay("fixed", [self.log("delivered-fixed")], patch=fix)
        self.service.script = lambda _: Reply(401)
        keyed = self.log("paused-keyed", "wallet", context={"idempotency_key": "wallet-key-1"})
        self.replay("paused", [keyed, self.log("paused", "wallet")], ending="paused")
        self.preview("preview", [self.log("previewed-1"), self.log("previewed-2")], patch=fix)

    def add_operations(self):
        edited = self.log("edited", body='{"token": "edited-s3cr3t-value", "price": 1.10, "count": "2"}')
        self.call(f"operations/{edited}/edit", {"patch": [{"op": "replace", "path": "/count", "value": 2}]})
        self.call(
            "operations/dismiss", {"operation_ids": [self.log("dismissed")], "reason": "Тестовый заказ"}
        )
        self.log(
            "masked", body='{"пароль": "masked-hunter2", "card": "4111 1111 1111 1111", "sku": "ПШЕНО-77"}'
        )
        self.log("keyless", event_id="event-1")
        self.log("keyed", context={"idempotency_key": "shop-key-1"})
        self.log("no-environment", environment=None)
        form = '--first\r\nContent-Disposition: form-data; name="note"\r\n\r\nhello\r\n--first--\r\n'
        self.log("multipart", body=form, context={"content_type": "multipart/form-data; boundary=first"})
        packed = base64.b64encode(gzip.compress(b'{"report": 7}', mtime=1)).decode()
        encoding = {"headers": {"Content-Encoding": "gzip"}}
        self.log("gzip", context=encoding, raw_payload=None, raw_payload_base64=packed)
        self.log("read", body="", context={"method": "GET", "content_type": None})

    def add_what_was_folded_loosely(self):
        same = {"user_id": "user-pair", "endpoint": "/api/v1/pair"}
        for environment in ("production", "staging"):
            self.log(f"only-{environment}", "orders", environment=environment)
            self.log(f"pair-{environment}", "orders", context=same, environment=environment)
        self.log("sandbox", "sandbox", environment="staging")
        for tenant in "ab":
            same = {"user_id": "user-tenants", "endpoint": "/api/v1/contacts"}
            self.log(f"tenant-{tenant}", "crm", context=same | {"headers": {"X-Tenant-ID": tenant}})
        guest = {"user_id": None, "endpoint": "/api/v1/guest-orders", "idempotency_key": "guest-key-1"}
        for name in ("guest-1", "guest-2"):
            self.log(name, "store", context=guest)
        self.log("anonymous", "store", context={"user_id": None})
        for service in ("billing", "checkout"):
            self.log(service, service, context={"user_id": "user-chain"}, correlation_id="trace-chain")

    def add_the_rest(self):
        filler = {"service_name": "catalogue", "error_code": "ERR-999", "timestamp": MADE_AT.isoformat()}
        self.call(
            "error-logs",
            [
                filler | {"message": "No shelf", "raw_payload": {"sku": f"sku{n}x"}}
                for n in range(FILLER_LOGS)
            ],
        )
        assert self.call("error-logs", [filler | {"message": "Kept"}, {"note": "в карантин"}])["quarantined"]
        phone = {
            "timestamp": MADE_AT.isoformat(),
            "correlation_id": "trace-masked",
            "network_state": {"is_internet_reachable": False},
            "error_details": {"local_error_code": "RN-NET-04", "system_message": "Нет сети"},
        }
        assert self.call("client-logs", phone)["accepted"] == 1
        self.call(
            "error-codes/ERR-702", {"texts": {"ru": {"title": "Сбой", "message": "Повторите"}}}, "PATCH"
        )
        self.call("releases", {"version": "2.0.0"})
        self.wait_for_readers()
        group = self.get("groups", q="catalogue")["results"][0]
        self.call(f"groups/{group['id']}/notes", {"text": "Исправлено в 2.1"})
        self.call(f"groups/{group['id']}", {"status": "resolved"}, "PATCH")
        keys = {role: self.call("keys", {"role": role}) for role in ("admin", "ingest", "viewer", "operator")}
        keys["revoked"] = keys.pop("operator")
        self.call(f"keys/{keys['revoked']['id']}/revoke")
        return {
            "phone": phone,
            "group": group["id"],
            "keys": {name: key["key"] for name, key in keys.items()},
        }


def make(folder, clock, service):
    portal = Instance(folder)
    portal.environment |= clock.environment
    clock.set(MADE_AT - timedelta(days=100))
    with portal:
        maker = Maker(portal, clock, service)
        maker.add_old_logs()
        maker.wait_for_readers()
        portal.stop()
        clock.set(MADE_AT)
        portal.start()
        eventually(lambda: not maker.rows("SELECT FROM fact_error_logs"))
        maker.add_targets()
        maker.add_jobs()
        maker.add_operations()
        maker.add_what_was_folded_loosely()
        facts = maker.add_the_rest()
        counts = {name: maker.rows(f"SELECT count(*) FROM {name}")[0][0] for (name,) in maker.rows(TABLES)}
    backup = portal.run("backup", str(folder / "backup"))
    assert backup.returncode == 0, backup.stderr
    for file in (*(folder / "backup").iterdir(), portal.data_dir / "secrets.json"):
        shutil.copyfile(file, HERE / file.name)
    facts |= {"password": portal.password, "signing_secrets": maker.signing_secrets, "jobs": maker.jobs}
    facts |= {"rows": dict(sorted(counts.items())), "logs": maker.logs}
    (HERE / "facts.json").write_text(json.dumps(facts, ensure_ascii=False, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Clock() as shifted, LedgerTarget() as ledger:
        make(Path(scratch), shifted, ledger)
