"""What the SDK adds to a successful request.

Calls the same application in process with and without the middleware, in alternating rounds, so that no
socket hides the difference. The SDK's thread reports to a real portal meanwhile, and its CPU time counts.
"""

import asyncio
import io
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpRequest, JsonResponse
from django.test import override_settings
from django.urls import path
from fastapi import FastAPI, Request

from benchmarks.harness import Bench, Row

SDK_FOLDER = Path(__file__).parents[1] / "sdk" / "python"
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

Call = Callable[[int], None]
Options = dict[str, Any] | None


def run(bench: Bench) -> Iterator[Row]:
    # The SDK is a distribution of its own, which the portal's environment does not install.
    sys.path.insert(0, str(SDK_FOLDER))
    bench.database()
    options = {"url": bench.web(), "key": bench.key("ingest"), "spool_dir": bench.folder / "sdk-spool"}
    requests = bench.sized(300, 3000)
    builders: dict[str, Callable[[Options], AbstractContextManager[Call]]] = {
        "FastAPI": fastapi_service,
        "Django": django_service,
    }
    for name, service in builders.items():
        with service(None) as bare, service({"service": name, **options}) as wrapped:
            rounds = [(microseconds(bare, requests), microseconds(wrapped, requests)) for _ in range(ROUNDS)]
        base = statistics.median(without for without, _ in rounds)
        added = statistics.median(with_sdk - without for without, with_sdk in rounds)
        yield Row(f"SDK: a successful {name} request", base + added, "µs of CPU", base, "without the SDK")
        yield Row(f"SDK: added to that {name} request", added, "µs of CPU", at_most=TARGET_MICROSECONDS)


def microseconds(call: Call, requests: int) -> float:
    started = time.process_time()
    call(requests)
    return (time.process_time() - started) / requests * 1e6


@contextmanager
def fastapi_service(options: Options) -> Iterator[Call]:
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

    with ExitStack() as cleanup:
        if options:
            sdk = import_module("errata_sdk")
            errata = cleanup.enter_context(closing(sdk.Errata(**options)))
            app.add_middleware(sdk.ErrataMiddleware, errata=errata)
        yield lambda requests: asyncio.run(call(requests))


def add_view(request: HttpRequest, fridge_id: int) -> JsonResponse:
    return JsonResponse({"bytes": len(request.body)})


urlpatterns = [path("api/v1/fridge/<int:fridge_id>/items", add_view)]


@contextmanager
def django_service(options: Options) -> Iterator[Call]:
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
        yield call
        if options:
            handler._middleware_chain.__wrapped__.errata.close()
