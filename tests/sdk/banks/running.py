"""One small bank, written for DRF and for FastAPI, with Sentry's SDK and OpenTelemetry beside Errata's.

`POST /payments` takes `{"amount", "then"}`, writes a row, and does what `then` names in `shared.py`.
"""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import httpx
import psycopg

from tests.sdk.peers import SECRET, StandInPortal, replay_headers, sdk_environment, until

KINDS = ["drf-wsgi", "drf-asgi", "fastapi-sync", "fastapi-async"]


class Bank:
    def __init__(self, kind, client, portal, database):
        self.kind, self.client, self.portal, self.database = kind, client, portal, database

    def pay(self, then="", *, key=None, user="anna", amount=5, **headers):
        headers |= {"Authorization": f"Bearer {user}"} | ({"Idempotency-Key": key} if key else {})
        return self.client.post("/payments", json={"amount": amount, "then": then}, headers=headers)

    def query(self, sql, *values):
        with psycopg.connect(self.database) as db:
            cursor = db.execute(sql, values)
            return cursor.fetchall() if cursor.description else None

    def payments(self, user):
        return self.query("SELECT count(*) FROM payments WHERE payer = %s", user)[0][0]

    def logs_of(self, response):
        """Logs arrive in order, so those of the response are there once a later request's is."""
        marker = self.client.get("/nowhere")
        until(lambda: self._logs(marker))
        return self._logs(response)

    def log_of(self, response):
        [log] = self.logs_of(response)
        return log

    def seen(self, response):
        """The exception classes that Sentry and OpenTelemetry got for the request's trace."""
        trace_id = self.log_of(response)["trace_id"]
        found = self.client.get("/seen").json()
        sentry = [name for name, correlation in found["sentry"] if correlation == _id(response)]
        return sentry, sorted({name for name, trace in found["otel"] if trace == trace_id})

    def was_applied(self, key, user, **members):
        operation = {
            "replay_id": "r",
            "idempotency_keys": ["other", key],
            "correlation_ids": [],
            "user_id": user,
        }
        operation |= {"method": "POST", "endpoint": "/payments", "guarded": True} | members
        body = json.dumps({"operations": [operation]}).encode()
        return self.client.post("/applied", content=body, headers=replay_headers("/applied", body)).json()[
            "applied"
        ]["r"]

    def _logs(self, response):
        return [log for log in self.portal.logs if log.get("correlation_id") == _id(response)]


def dying_at_commit(table, condition):
    """SQL that makes the connection break while it commits such a new row."""
    return (
        "CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql AS"
        " 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); PERFORM pg_sleep(60); RETURN NULL; END';"
        f"CREATE CONSTRAINT TRIGGER die AFTER INSERT ON {table} DEFERRABLE INITIALLY DEFERRED"
        f" FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION die()"
    )


def _id(response):
    return response.headers["X-Correlation-ID"]


def _name_request(request):
    request.headers.setdefault("X-Correlation-ID", str(uuid4()))


@contextmanager
def running_bank(kind, services, folder):
    framework, _, mode = kind.partition("-")
    database = services.create_database(f"bank_{uuid4().hex}")
    with StandInPortal() as portal, socket.create_server(("127.0.0.1", 0)) as listener:
        environment = sdk_environment(portal, folder) | {"ERRATA_REPLAY_SECRET": SECRET, "BANK": database}
        script = Path(__file__).with_name(f"{framework}_bank.py")
        descriptor = listener.fileno()
        process = subprocess.Popen(
            [sys.executable, script, mode, str(descriptor)], env=environment, pass_fds=[descriptor]
        )
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        listener.close()
        try:
            with httpx.Client(
                base_url=url, trust_env=False, timeout=60, event_hooks={"request": [_name_request]}
            ) as client:
                bank = Bank(kind, client, portal, database)
                bank.query("CREATE TABLE payments (id serial, payer text, amount int)")
                until(lambda: ("GET", 200) in portal.calls or process.poll() is not None)
                client.get("/seen").raise_for_status()
                yield bank
        finally:
            process.kill()
            process.wait()
