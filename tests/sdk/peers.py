"""Loopback peers for the SDK's tests: a stand-in portal, a real ASGI server, and a replay signer."""

import base64
import hashlib
import json
import socket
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
    mapping("ERR-702", 400, ["asyncpg.exceptions.DataError"], ["/fridge/add-by-text"]),
    mapping("ERR-803", 503, endpoints=["/status/*"]),
    mapping("ERR-901", 409, endpoints=["/fridge/consume"]),
    mapping("ERR-904", 503, ["TimeoutError"]),
]


class StandInPortal(ThreadingHTTPServer):
    """Set `refusal` to (status, headers, body) to make every answer that."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _PortalHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.refusal = None
        self.max_request_bytes = 32_000_000
        self.calls = []
        self.received = {"error-logs": [], "operation-counts": []}
        self.logs, self.counts = self.received.values()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def wait_for_logs(self, count=1):
        until(lambda: len(self.logs) >= count)
        return list(self.logs)


class _PortalHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        document = {"version": "1.0.0", "path_prefix": "/api/v1", "mappings": MAPPINGS}
        unchanged = self.headers["If-None-Match"] == '"1"'
        answer = (304, {}, b"") if unchanged else (200, {"ETag": '"1"'}, json.dumps(document).encode())
        self._answer(*(self._refusal() or answer))

    def do_POST(self):
        if int(self.headers["Content-Length"]) > self.server.max_request_bytes:
            return self._answer(413, {}, b"")
        records = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if refusal := self._refusal():
            return self._answer(*refusal)
        self.server.received[self.path.removeprefix("/api/v1/")].extend(records)
        return self._answer(200, {}, json.dumps({"accepted": len(records)}).encode())

    def _refusal(self):
        return self.server.refusal if self.headers["Authorization"] == "Bearer ingest-key" else (401, {}, b"")

    def _answer(self, status, headers, body):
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


def replay_headers(target, body, *, user="usr_204", key="key-1", secrets=(SECRET,), age_seconds=0):
    """Signs a POST with the Standard Webhooks reference library."""
    user = quote(user, safe="")
    message_id = "r-1_" + hashlib.sha256(f"POST\n{target}\n{user}\n{key}".encode()).hexdigest()
    sent = int(time.time()) - age_seconds
    moment = datetime.fromtimestamp(sent, UTC)
    return {
        "X-Replay-Id": "r-1",
        **({"X-Replay-User": user} if user else {}),
        "Idempotency-Key": key,
        "webhook-id": message_id,
        "webhook-timestamp": str(sent),
        "webhook-signature": " ".join(
            Webhook(one).sign(message_id, moment, body.decode()) for one in secrets
        ),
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
