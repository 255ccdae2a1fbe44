"""What the SDK adds to a successful request or task.

Calls the same application in process with and without the middleware, in alternating rounds, so that no
socket hides the difference. Each request is a write whose success is reported. The SDK's threads
send those to a real portal, and their CPU time is counted apart from the request's.
"""

import asyncio
import io
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpRequest, JsonResponse
from django.test import override_settings
from django.urls import path
from fastapi import FastAPI, Request

from benchmarks.harness import Bench, Row
from benchmarks.sdk_tasks import celery_worker

SDK_FOLDER = Path(__file__).parents[1] / "sdk" / "python"
TARGET_MICROSECONDS = 50
ROUNDS = 15
DELIVERY_SECONDS = 120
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
    "x-tenant-id": "north",
}

Options = dict[str, Any] | None


class Service(NamedTuple):
    call: Callable[[int], None]
    errata: Any


def run(bench: Bench) -> Iterator[Row]:
    # The SDK is a distribution of its own, which the portal's environment does not install.
    sys.path.insert(0, str(SDK_FOLDER))
    bench.database()
    options = {"url": bench.web(), "key": bench.key("ingest"), "spool_dir": bench.folder / "sdk-spool"}
    requests = bench.sized(300, 3000)
    builders: dict[str, Callable[[Options], AbstractContextManager[Service]]] = {
        "FastAPI request": fastapi_service,
        "Django request": django_service,
        "Celery task": celery_service,
    }
    for name, service in builders.items():
        with service(None) as bare, service({"service": name, **options}) as wrapped:
            wrapped.errata.start().mappings.refresh()
            before = background_seconds()
            rounds = [(microseconds(bare, requests), microseconds(wrapped, requests)) for _ in range(ROUNDS)]
            deliver_all(wrapped.errata)
            background = (background_seconds() - before) / (requests * ROUNDS) * 1e6
        base = statistics.median(without for without, _ in rounds)
        added = statistics.median(with_sdk - without for without, with_sdk in rounds)
        yield Row(f"SDK: a successful {name}", base + added, "µs of CPU", base, "without the SDK")
        yield Row(f"SDK: added to that {name}", added, "µs of CPU", at_most=TARGET_MICROSECONDS)
        yield Row(f"SDK: background threads, for each {name}", background, "µs of CPU")


def microseconds(service: Service, requests: int) -> float:
    started = time.thread_time()
    service.call(requests)
    return (time.thread_time() - started) / requests * 1e6


def background_seconds() -> float:
    return time.process_time() - time.thread_time()


def deliver_all(errata: Any) -> None:
    """Returns when the portal has every success, so that all of the background's work is counted."""
    worker = errata.start()
    errata.close(DELIVERY_SECONDS)
    if waiting := len(worker.reporter.spool):
        raise RuntimeError(f"The portal did not take {waiting} successes.")


@contextmanager
def fastapi_service(options: Options) -> Iterator[Service]:
    app = FastAPI()
    headers = [(name.encode(), value.encode()) for name, value in HEADERS.items()]
    scope = {"type": "http", "method": "POST", "path": PATH, "query_string": b"", "headers": headers}

    @app.post("/api/v1/fridge/{fridge_id}/items")
    async def add(fridge_id: int, request: Request) -> dict[str, int]:
        return {"bytes": len(await request.body())}

    async def receive() -> dict[str, Any]:
        return {"type": "http.request", "body": BODY}

    async def send(message: Any) -> None:
        assert message.get("status", 200) == 200

    async def call(requests: int) -> None:
        for _ in range(requests):
            await app(dict(scope), receive, send)

    errata = None
    if options:
        sdk = import_module("errata_sdk")
        errata = sdk.Errata(**options)
        app.add_middleware(sdk.ErrataMiddleware, errata=errata)
    yield Service(lambda requests: asyncio.run(call(requests)), errata)


def add_view(request: HttpRequest, fridge_id: int) -> JsonResponse:
    return JsonResponse({"bytes": len(request.body)})


urlpatterns = [path("api/v1/fridge/<int:fridge_id>/items", add_view)]


@contextmanager
def django_service(options: Options) -> Iterator[Service]:
    environ = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in HEADERS.items()}
    environ |= {"REQUEST_METHOD": "POST", "PATH_INFO": PATH, "CONTENT_LENGTH": str(len(BODY))}

    def start_response(status: str, *_: Any) -> Any:
        assert status == "200 OK"

    def call(requests: int) -> None:
        for _ in range(requests):
            handler({**environ, "wsgi.input": io.BytesIO(BODY)}, start_response)

    middleware = ["errata_sdk.django.ErrataMiddleware"] if options else []
    with override_settings(ROOT_URLCONF=__name__, MIDDLEWARE=middleware, ERRATA=options):
        handler: Any = WSGIHandler()
        yield Service(call, handler._middleware_chain.__wrapped__.errata if options else None)


@contextmanager
def celery_service(options: Options) -> Iterator[Service]:
    errata = import_module("errata_sdk").Errata(**options) if options else None
    with celery_worker(errata) as call:
        yield Service(call, errata)
