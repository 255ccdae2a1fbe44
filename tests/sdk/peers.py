"""Loopback peers for the SDK's tests: a stand-in portal, a real ASGI server, and a replay signer."""

import base64
import hashlib
import hmac
import json
import socket
import sys
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote

import httpx
import uvicorn
from standardwebhooks import Webhook

import errata_sdk

SECRET = "whsec_" + base64.b64encode(b"0123456789abcdef" * 2).decode()
OTHER_SECRET = "whsec_" + base64.b64encode(b"fedcba9876543210" * 2).decode()


def mapping(code, status, classes=(), endpoints=()):
    return {"error_code": code, "http_status": status, "exception_classes": classes, "endpoints": endpoints}


MAPPINGS = [
    mapping("ERR-401", 401, ["ExpiredSignatureError"]),
    mapping("ERR-407", 401, endpoints=["/auth/login"]),
    mapping("ERR-701", 400, ["RequestValidationError", "ValidationError"], ["/payments"]),
    mapping("ERR-711", 402, ["NoFundsError"]),
    mapping("ERR-702", 400, ["asyncpg.exceptions.DataError"], ["/fridge/add-by-text"]),
    mapping("ERR-803", 503, endpoints=["/status/*"]),
    mapping("ERR-901", 409, endpoints=["/fridge/consume"]),
    mapping("ERR-904", 503, ["TimeoutError"]),
]


QUESTION = json.dumps(
    {
        "operations": [
            {
                "replay_id": name,
                "idempotency_keys": [name],
                "correlation_ids": [],
                "user_id": "",
                "method": "POST",
                "endpoint": "/orders",
                "headers": {"x-tenant": "a"},
                "first_at": "2027-01-04T09:15:02.118Z",
            }
            for name in ("done", "lost", "odd", "raises")
        ]
    }
).encode()


class StandInPortal(ThreadingHTTPServer):
    """Set `refusal` to (status, headers, body) to make every answer that."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _PortalHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.refusal = None
        self.max_request_bytes = 32_000_000
        self.replay_rules = {"tenant_headers": [], "never_routes": ["/auth/*"], "path_prefix": "/api/v1"}
        # Given the resource and the request's bytes, may return a refusal.
        self.screen = lambda resource, body: None
        # Without those for successes and checkpoints, which never stop.
        self.calls = []
        self.logs, self.counts, self.successes, self.checkpoints = [], [], [], []
        self.task_results = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def wait_for_logs(self, count=1):
        until(lambda: len(self.logs) >= count)
        return list(self.logs)

    def wait_for_successes(self, count=1):
        until(lambda: len(self.successes) >= count)
        return list(self.successes)

    def next_checkpoints(self, count=3):
        """The first may have been made before the call."""
        seen = len(self.checkpoints) + 1
        until(lambda: len(self.checkpoints) >= seen + count)
        return self.checkpoints[seen:]

    def keep(self, resource, record):
        kinds = {"error-logs": self.logs, "operation-counts": self.counts, "successes": self.successes}
        kinds["task-results"] = self.task_results
        (self.checkpoints if "reporter" in record else kinds[resource]).append(record)


class _PortalHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        document = {"version": "1.0.0", "path_prefix": "/api/v1", "mappings": MAPPINGS}
        rules = self.server.replay_rules
        body = json.dumps(document | ({"replay": rules} if rules else {})).encode()
        etag = f'"{hashlib.sha256(body).hexdigest()}"'
        answer = (304, {}, b"") if self.headers["If-None-Match"] == etag else (200, {"ETag": etag}, body)
        self._answer(*(self._refusal() or answer))

    def do_POST(self):
        if int(self.headers["Content-Length"]) > self.server.max_request_bytes:
            return self._answer(413, {}, b"")
        resource, body = (
            self.path.removeprefix("/api/v1/"),
            self.rfile.read(int(self.headers["Content-Length"])),
        )
        if refusal := self._refusal() or self.server.screen(resource, body):
            return self._answer(*refusal)
        if resource == "successes" and self.server.replay_rules is None:
            return self._answer(404, {}, b"")
        records = json.loads(body)
        for record in records:
            self.server.keep(resource, record)
        return self._answer(200, {}, json.dumps({"accepted": len(records)}).encode())

    def _refusal(self):
        return self.server.refusal if self.headers["Authorization"] == "Bearer ingest-key" else (401, {}, b"")

    def _answer(self, status, headers, body):
        if not self.path.endswith("/successes"):
            self.server.calls.append((self.command, status))
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(app, port=0):
    """Runs the application under uvicorn, and yields a client for it."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
    with socket.create_server(("127.0.0.1", port)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            until(lambda: server.started)
            with httpx.Client(base_url=url, trust_env=False, verify=False, timeout=30) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def replay_headers(
    target, body, *, user="usr_204", key="key-1", secrets=(SECRET,), age_seconds=0, signed=None
):
    """Signs a POST with the Standard Webhooks reference library, and the headers in `signed`."""
    user = quote(user, safe="")
    message_id = "r-1_" + hashlib.sha256(f"POST\n{target}\n{user}\n{key}".encode()).hexdigest()
    sent = int(time.time()) - age_seconds
    moment = datetime.fromtimestamp(sent, UTC)
    return {
        **(_signed_headers(signed, f"{message_id}.{sent}.", secrets) if signed else {}),
        "X-Replay-Id": "r-1",
        **({"X-Replay-User": user} if user else {}),
        "Idempotency-Key": key,
        "webhook-id": message_id,
        "webhook-timestamp": str(sent),
        "webhook-signature": " ".join(
            Webhook(one).sign(message_id, moment, body.decode()) for one in secrets
        ),
    }


def _signed_headers(headers, stamp, secrets):
    content = f"headers.{stamp}" + "".join(f"{name}:{value}\n" for name, value in sorted(headers.items()))
    keys = [base64.b64decode(secret.removeprefix("whsec_")) for secret in secrets]
    signatures = [base64.b64encode(hmac.digest(key, content.encode(), "sha256")).decode() for key in keys]
    return headers | {
        "X-Replay-Signed-Headers": ";".join(sorted(headers)),
        "X-Replay-Headers-Signature": " ".join(f"v1,{signature}" for signature in signatures),
    }


def sdk_environment(portal, folder):
    """For a service in a process of its own."""
    return {
        "PYTHONPATH": str(Path(errata_sdk.__file__).parents[1]),
        "ERRATA_URL": portal.url,
        "ERRATA_KEY": "ingest-key",
        "ERRATA_SPOOL_DIR": str(folder / "spool"),
    }


def payload(log):
    return base64.b64decode(log["raw_payload_base64"])


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never became true"
        time.sleep(0.01)
