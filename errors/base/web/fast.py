"""ASGI routes that answer ahead of Django's middleware, for the few endpoints where that cost matters.

A handler runs on the event loop, so it reaches the database only through `in_thread`.
"""

import logging
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from django.conf import settings
from prometheus_client import Counter

from errors.base.core.correlation import adopt_correlation_id
from errors.base.core.problems import Invalid, Problem, TooLarge
from errors.base.web.deadlines import Deadline
from errors.base.web.responses import PROBLEM_JSON, as_problem, crash, problem_body

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[dict[str, Any]]]
Send = Callable[[dict[str, Any]], Awaitable[None]]

# A sender earns another second for each of these.
SLOWEST_BYTES_PER_SECOND = 64 * 1024

RESPONSES = Counter(
    "errata_front_responses", "Responses that never reached Django's middleware.", ["route", "status"]
)
# Finding a label set costs more than counting in it.
_responses = cache(RESPONSES.labels)

logger = logging.getLogger(__name__)


class FastRequest:
    def __init__(self, scope: Scope, receive: Receive) -> None:
        self.scope = scope
        self.receive = receive
        self.headers: dict[bytes, bytes] = dict(scope["headers"])

    def header(self, name: bytes) -> str:
        """By lower-case name; "" when absent."""
        return self.headers.get(name, b"").decode("latin-1")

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
                        raise Invalid("The connection closed before the whole body had arrived.")
                    break
                deadline.at += len(chunk) / SLOWEST_BYTES_PER_SECOND
        if max(size, received) > limit:
            raise TooLarge(f"The request is larger than {limit // 1024**2} MB.")


class FastResponse(NamedTuple):
    status: int
    headers: Sequence[tuple[bytes, bytes]]
    body: bytes


@dataclass(frozen=True)
class FastRoute:
    """A handler returns None to pass to Django."""

    methods: tuple[str, ...]
    # A regular expression for the whole path, without the trailing slash.
    path: str
    handler: Callable[[FastRequest], Awaitable[FastResponse | None]]


def problem_response(problem: Problem) -> FastResponse:
    headers = {"content-type": PROBLEM_JSON, **problem.headers}
    encoded = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
    return FastResponse(problem.status, encoded, problem_body(problem))


def response_to(error: Exception) -> FastResponse:
    problem = as_problem(error)
    if problem is None:
        logger.error("A request failed", exc_info=error)
    return problem_response(problem or crash())


class FastRouter:
    def __init__(
        self, routes: Iterable[FastRoute], *, otherwise: Callable[[FastRequest, Send], Awaitable[None]]
    ) -> None:
        self.routes = [(route.methods, re.compile(f"{route.path}/?").fullmatch, route) for route in routes]
        self.otherwise = otherwise

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = FastRequest(scope, receive)
        correlation_id = adopt_correlation_id(request.header(b"x-correlation-id"))
        response, label = None, "other"
        try:
            for methods, matches, route in self.routes:
                if scope["method"] in methods and matches(scope["path"]):
                    label = route.path
                    response = await route.handler(request)
                    break
            if response is None:
                await self.otherwise(request, send)
                return
        except Exception as error:
            response = response_to(error)
        _responses(label, response.status).inc()
        headers = [*response.headers, (b"x-correlation-id", correlation_id.encode("latin-1"))]
        await send({"type": "http.response.start", "status": response.status, "headers": headers})
        await send({"type": "http.response.body", "body": response.body})
