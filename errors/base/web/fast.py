"""The ASGI front: it answers a few busy DRF views ahead of Django's middleware, which would cost most of
their time. It only speeds them up: without it, as under `runserver`, Django gives the same answers.
"""

import logging
import re
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.urls import URLPattern, URLResolver
from django_prometheus.middleware import Metrics
from prometheus_client import Counter

from errors.base.core.correlation import adopt_correlation_id
from errors.base.core.problems import Invalid, LengthRequired, Problem, TooLarge
from errors.base.web.api import PublicApiView
from errors.base.web.clients import client_address
from errors.base.web.deadlines import Deadline
from errors.base.web.responses import PROBLEM_JSON, as_problem, crash, problem_body

Headers = Sequence[tuple[bytes, bytes]]
Scope = dict[str, Any]
Receive = Callable[[], Awaitable[dict[str, Any]]]
Send = Callable[[dict[str, Any]], Awaitable[None]]

# The body's deadline moves on by a second for each of these that arrives.
SLOWEST_BYTES_PER_SECOND = 64 * 1024

RESPONSES = Counter(
    "errata_front_responses", "Responses that never reached Django's middleware.", ["route", "status"]
)
# Finding a label set costs more than counting in it.
_responses = cache(RESPONSES.labels)
_latency = cache(Metrics.get_instance().requests_latency_by_view_method.labels)

logger = logging.getLogger(__name__)


class RequestHead:
    """A request less its body, whether the front or Django has received it."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.headers: dict[bytes, bytes] = dict(scope["headers"])

    @classmethod
    def of(cls, request: HttpRequest) -> "RequestHead":
        headers = [(name.lower(), value) for name, value in request.headers.items()]
        scope = {
            "method": request.method,
            "headers": [(name.encode(), value.encode("latin-1", "replace")) for name, value in headers],
            "query_string": request.META.get("QUERY_STRING", "").encode("latin-1", "replace"),
            "client": [request.META.get("REMOTE_ADDR", "")],
        }
        return cls(scope)

    def header(self, name: bytes) -> str:
        """By lower-case name; "" when absent."""
        return self.headers.get(name, b"").decode("latin-1")

    @property
    def query(self) -> str:
        return str(self.scope["query_string"].decode("latin-1"))

    @property
    def address(self) -> str:
        return client_address((self.scope.get("client") or [""])[0], self.header(b"x-forwarded-for"))


class FastRequest(RequestHead):
    def __init__(self, scope: Scope, receive: Receive) -> None:
        super().__init__(scope)
        self.receive = receive

    async def read_body(self, write: Callable[[bytes], object], *, limit: int) -> None:
        declared = self.header(b"content-length")
        size = int(declared) if declared.isdecimal() else 0
        received = 0
        with Deadline(settings.BODY_TIMEOUT_SECONDS) as deadline:
            while max(size, received) <= limit:
                message = await self.receive()
                chunk = message.get("body", b"")
                received += len(chunk)
                write(chunk)
                if not message.get("more_body"):
                    if message["type"] != "http.request" or received < size:
                        raise _cut_short()
                    break
                deadline.at += len(chunk) / SLOWEST_BYTES_PER_SECOND
        if max(size, received) > limit:
            raise _too_large(limit)


def whole_body(request: HttpRequest, *, limit: int) -> bytes:
    """What `FastRequest.read_body` reads, from a request that came to Django."""
    # Django's WSGI handler would show this body as empty.
    if "Transfer-Encoding" in request.headers:
        raise LengthRequired("Only `errata web` takes a chunked request. Send a Content-Length here.")
    size = int(request.headers.get("Content-Length") or 0)
    if size > limit:
        raise _too_large(limit)
    if len(request.body) < size:
        raise _cut_short()
    return request.body


def _too_large(limit: int) -> Problem:
    return TooLarge(f"The request is larger than {limit // 1024**2} MB.")


def _cut_short() -> Problem:
    return Invalid("The connection closed before the whole body had arrived.")


class FastResponse(NamedTuple):
    status: int
    headers: Headers
    body: bytes


def for_django(answer: FastResponse) -> HttpResponse:
    response = HttpResponse(answer.body, status=answer.status)
    del response["Content-Type"]
    for name, value in answer.headers:
        response[name.decode()] = value.decode()
    return response


class FastView(PublicApiView):
    """The front answers its `fast_methods` and its preflight. Its URL pattern needs a name."""

    fast_methods: tuple[str, ...] = ()
    # The answer to OPTIONS, which a browser sends with no key.
    preflight: FastResponse | None = None
    # Added to refusals too, or a browser could not tell one from being offline.
    cors: Headers = ()

    async def answer_fast(self, request: FastRequest) -> FastResponse:
        """Runs on the event loop, on an instance that requests share. Query only through `in_thread`."""
        raise NotImplementedError

    def refusal(self, problem: Problem, request: RequestHead) -> FastResponse:
        """Problem details, unless the view speaks a protocol that has its own."""
        return problem_response(problem)

    def handle_exception(self, exc: Exception) -> Any:
        if problem := as_problem(exc):
            return for_django(self.refusal(problem, RequestHead.of(self.request)))
        return super().handle_exception(exc)

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if self.preflight and request.method == "OPTIONS":
            response: HttpResponseBase = for_django(self.preflight)
        else:
            response = super().dispatch(request, *args, **kwargs)
        for name, value in self.cors:
            response[name.decode()] = value.decode()
        return response


@dataclass(frozen=True)
class FastRoute:
    methods: tuple[str, ...]
    # A regular expression for the whole path, without the trailing slash.
    path: str
    name: str | None
    view: FastView


def fast_routes(patterns: Iterable[URLPattern | URLResolver], prefix: str = "/") -> Iterator[FastRoute]:
    """Every FastView in a URL configuration. A path may have `int` arguments, which the front ignores."""
    for each in patterns:
        path = prefix + re.sub(r"<int:\w+>", "[0-9]+", str(each.pattern))
        if isinstance(each, URLResolver):
            yield from fast_routes(each.url_patterns, path)
        elif issubclass(view_class := getattr(each.callback, "cls", object), FastView):
            view: Any = view_class(**getattr(each.callback, "initkwargs", {}))
            yield FastRoute(view.fast_methods + ("OPTIONS",) * bool(view.preflight), path, each.name, view)


def problem_response(problem: Problem) -> FastResponse:
    headers = {"content-type": PROBLEM_JSON, **problem.headers}
    encoded = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
    return FastResponse(problem.status, encoded, problem_body(problem))


def _problem_of(error: Exception) -> Problem:
    problem = as_problem(error)
    if problem is None:
        logger.error("A request failed", exc_info=error)
    return problem or crash()


class FastRouter:
    def __init__(
        self, routes: Iterable[FastRoute], *, otherwise: Callable[[FastRequest, Send], Awaitable[None]]
    ) -> None:
        self.routes = [(route.methods, re.compile(f"{route.path}/?").fullmatch, route) for route in routes]
        self.otherwise = otherwise

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, method = time.perf_counter(), scope["method"]
        request = FastRequest(scope, receive)
        correlation_id = adopt_correlation_id(request.header(b"x-correlation-id"))
        route = self._route(method, scope["path"])
        try:
            if route is None:
                await self.otherwise(request, send)
                return
            preflight = route.view.preflight if method == "OPTIONS" else None
            response = preflight or await route.view.answer_fast(request)
        except Exception as error:
            problem = _problem_of(error)
            response = route.view.refusal(problem, request) if route else problem_response(problem)
        headers = [*response.headers, (b"x-correlation-id", correlation_id.encode("latin-1"))]
        _responses(route.path if route else "other", response.status).inc()
        if route:
            headers += route.view.cors
            _latency(route.name, method).observe(time.perf_counter() - began)
        await send({"type": "http.response.start", "status": response.status, "headers": headers})
        await send({"type": "http.response.body", "body": response.body})

    def _route(self, method: str, path: str) -> FastRoute | None:
        for methods, matches, route in self.routes:
            if method in methods and matches(path):
                return route
        return None
