"""What the SDK adds to a successful request: python -m benchmarks.sdk_overhead [--requests N]

Calls the same application in process with and without the middleware, in alternating rounds, so that no
socket hides the difference. The SDK's thread runs meanwhile, against a loopback port that refuses it.
"""

import argparse
import asyncio
import atexit
import io
import logging
import shutil
import socket
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import django
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpRequest, JsonResponse
from django.urls import path
from fastapi import FastAPI, Request

from errata_sdk import Errata, ErrataMiddleware

TARGET_MICROSECONDS = 50
ROUNDS = 15
PATH = "/api/v1/fridge/7/items"
BODY = b'{"products": ["' + b"x" * 900 + b'"]}'
HEADERS = {
    "host": "fridge.test",
    "accept": "*/*",
    "accept-encoding": "gzip",
    "accept-language": "ru",
    "authorization": "Bearer " + "t" * 200,
    "content-length": str(len(BODY)),
    "content-type": "application/json",
    "idempotency-key": "k" * 36,
    "user-agent": "okhttp/4.12",
}

Run = Callable[[int], None]


def fastapi_run(options: dict[str, Any] | None) -> Run:
    app = FastAPI()

    @app.post("/api/v1/fridge/{fridge_id}/items")
    async def add(fridge_id: int, request: Request) -> dict[str, int]:
        return {"bytes": len(await request.body())}

    if options:
        app.add_middleware(ErrataMiddleware, errata=Errata(**options))
    headers = [(name.encode(), value.encode()) for name, value in HEADERS.items()]
    scope = {"type": "http", "method": "POST", "path": PATH, "query_string": b"", "headers": headers}

    async def receive() -> dict[str, Any]:
        return {"type": "http.request", "body": BODY}

    async def send(message: Any) -> None:
        assert message.get("status", 200) == 200

    async def run(requests: int) -> None:
        for _ in range(requests):
            await app(dict(scope), receive, send)

    return lambda requests: asyncio.run(run(requests))


def add_view(request: HttpRequest, fridge_id: int) -> JsonResponse:
    return JsonResponse({"bytes": len(request.body)})


urlpatterns = [path("api/v1/fridge/<int:fridge_id>/items", add_view)]


def django_run(options: dict[str, Any] | None) -> Run:
    settings.MIDDLEWARE = ["errata_sdk.django.ErrataMiddleware"] if options else []
    settings.ERRATA = options
    handler = WSGIHandler()
    environ = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in HEADERS.items()}
    environ |= {"REQUEST_METHOD": "POST", "PATH_INFO": PATH, "CONTENT_LENGTH": str(len(BODY))}

    def start_response(status: str, *_: Any) -> Any:
        assert status == "200 OK"

    def run(requests: int) -> None:
        for _ in range(requests):
            handler({**environ, "wsgi.input": io.BytesIO(BODY)}, start_response)

    return run


def microseconds(run: Run, requests: int) -> float:
    started = time.process_time()
    run(requests)
    return (time.process_time() - started) / requests * 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=3000, help="in each round")
    requests = parser.parse_args().requests
    settings.configure(ROOT_URLCONF=__name__)
    django.setup()
    logging.getLogger("errata_sdk").setLevel(logging.CRITICAL)

    worst = 0.0
    spool_dir = tempfile.mkdtemp()
    # Registered first, so it runs after the SDK has closed its spool.
    atexit.register(shutil.rmtree, spool_dir)
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        options = {"service": "benchmark", "url": url, "key": "unused", "spool_dir": spool_dir}
        for name, build in (("FastAPI", fastapi_run), ("Django, WSGI", django_run)):
            bare, wrapped = build(None), build(options)
            rounds = [(microseconds(bare, requests), microseconds(wrapped, requests)) for _ in range(ROUNDS)]
            base = statistics.median(without for without, _ in rounds)
            added = statistics.median(with_sdk - without for without, with_sdk in rounds)
            worst = max(worst, added)
            print(f"{name}: {base:.1f} µs of CPU bare; the SDK adds {added:.1f} µs ({1 + added / base:.2f}x)")
    print(f"Target: under {TARGET_MICROSECONDS} µs. {'Met' if worst < TARGET_MICROSECONDS else 'MISSED'}.")
    return int(worst >= TARGET_MICROSECONDS)


if __name__ == "__main__":
    sys.exit(main())
