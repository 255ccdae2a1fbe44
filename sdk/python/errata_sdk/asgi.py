"""Middleware for FastAPI, Starlette and other asyncio ASGI applications."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from errata_sdk import starlette_errors
from errata_sdk.asgi_body import BodyTap, Message, Receive
from errata_sdk.context import Context, current
from errata_sdk.core import SAVE_SECONDS, Errata, amended, logger
from errata_sdk.digests import is_slow_to_digest
from errata_sdk.exchange import Exchange
from errata_sdk.handled import BODY_HEADERS
from errata_sdk.headers import APPLIED_HEADER
from errata_sdk.observers import show_unhandled
from errata_sdk.report import Request, is_success, quote_path, request_target
from errata_sdk.work import Work

Scope = Message
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]

_ID_HEADER = b"x-correlation-id"
_APPLIED_HEADER = APPLIED_HEADER.lower().encode()
_MAX_HELD_BYTES = 1_000_000
# How long a success waits for a body that its handler left unread.
_UNREAD_BODY_SECONDS = 0.25


class ErrataMiddleware:
    def __init__(self, app: App, errata: Errata | None = None) -> None:
        self.app = app
        self.errata = errata or Errata()
        starlette_errors.watch()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await _Exchange(self.errata, scope, receive, send).run(self.app)
        elif scope["type"] == "lifespan":
            await self._lifespan(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    async def _lifespan(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Uvicorn ends by raising the signal again, which skips `atexit`.
        async def send_after_closing(message: Message) -> None:
            if message["type"].startswith("lifespan.shutdown"):
                await asyncio.to_thread(self.errata.close)
            await send(message)

        self.errata.start()
        await self.app(scope, receive, send_after_closing)


class _Exchange(Exchange):
    """One request. A report reaches the disk before the caller hears of the failure."""

    errata: Errata

    def __init__(self, errata: Errata, scope: Scope, receive: Receive, send: Send) -> None:
        self.errata = errata
        self._scope = scope
        self._root_path = scope.get("root_path", "")  # Mounts extend it later.
        self._send = send
        self._headers = _headers(scope)
        self._work = Work(errata.ignored_tables, self._seed)
        self._context = Context(self._headers.get("x-correlation-id"), errata.service, self._work)
        self._context.exchange = self
        self._outcome: str | None = None
        self._success_route: str | None = None
        self._body = BodyTap(receive, errata.max_body_bytes)
        self._status: int | None = None
        self._is_answered = False
        self._held: list[Message] = []
        self._held_bytes = 0

    async def run(self, app: App) -> None:
        token = current.set(self._context)
        claims_replay = self.errata.expects_replay(self._headers)
        try:
            if claims_replay and (refusal := await self._report(self.errata.admit_replay)):
                await self._answer(*refusal)
            else:
                await app(self._scope, self._body.receive, self._watch)
                if self._held:
                    await self._release()
        except Exception as error:
            await self._fail(error)
        finally:
            if self.captured:
                self.errata.send_captured(self._request())
            current.reset(token)
            self._work.end()
            self._context.exchange = self.noted = self.traceback = None
            if not claims_replay:
                self.errata.count(self._scope["method"], self._success_route or self.route_or_path())

    async def whole_request(self) -> Request:
        await self.errata.wait_for_mappings()
        return self._request(await self._body.whole())

    def user_id(self) -> str | None:
        return self._request().user_id

    def route_or_path(self) -> str:
        return self._request().route_or_path

    async def _fail(self, error: Exception) -> None:
        await self.errata.wait_for_mappings()
        # Raising it again would make the server close a connection that the caller may already have
        # reused, and that next request would be in doubt. So those outside are told of it from here.
        is_raised_again = self._status is not None and not self._is_answered
        if not is_raised_again and not self.errata.is_business_error(error):
            show_unhandled(error, self._scope)
        if self._status is None:
            await self._answer(*await self._report(self.errata.fail, error))
            return
        if self._status < 400:
            await self._report(self.errata.fail_after_answering, error, self._status)
        else:
            self.errata.capture(error)
        if is_raised_again:
            raise error
        logger.error("%s failed after its answer", self.route_or_path(), exc_info=error)

    async def _watch(self, message: Message) -> None:
        if not self._held and message.get("status", 0) < 400:
            await self._forward(message)
            return
        self._held.append(message)
        self._held_bytes += len(message.get("body", b""))
        # A mounted Starlette application sends its own 500 page and only then raises. So a 500 is held
        # until the application returns, and gives way to the coded answer if an exception follows.
        # Any other waits only for its body, and only if an exception may give it a code.
        must_wait = self._held[0]["status"] == 500 or (self.noted and not _ends_answer(message))
        if not must_wait or self._held_bytes > _MAX_HELD_BYTES:
            await self._release()

    async def _release(self) -> None:
        held, self._held = self._held, []
        status = self._status = held[0]["status"]
        await self.errata.wait_for_mappings()
        request = self._request()
        if failure := self.errata.examine(request, status, can_amend=_ends_answer(held[-1])):
            # Servers drop the unread body once the answer is out.
            await self._report(self.errata.report_answer, failure, with_body=failure.keeps_body)
        if failure and failure.amends_answer:
            pairs = list(held[0].get("headers", ()))
            said = b"".join(message.get("body", b"") for message in held)
            body = amended(request, failure, said, _headers({"headers": pairs}))
            kept = [pair for pair in pairs if pair[0].decode("latin-1").lower() not in BODY_HEADERS]
            await self._answer(failure.verdict.status, body, kept)
        else:
            for message in held:
                await self._forward(message)

    async def _forward(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            status = self._status = message["status"]
            if is_success(self._scope["method"], status):
                await self._report_success()
            if self.captured:
                self.errata.send_captured(self._request())
            self.captured = None
            message = self._with_own_headers(message)
        await self._send(message)
        self._is_answered = _ends_answer(message)

    async def _report_success(self) -> None:
        request = self._request(await self._body.whole(_UNREAD_BODY_SECONDS))
        self._success_route = request.route
        if is_slow_to_digest(len(request.body or b""), self._headers.get("content-encoding")):
            await asyncio.to_thread(self.errata.report_success, request)
        else:
            self.errata.report_success(request)

    async def _report(self, report: Callable[..., Any], *arguments: Any, with_body: bool = True) -> Any:
        request = self._request(await self._body.whole() if with_body else None)
        await self.errata.wait_for_mappings()
        answer = report(request, *arguments)
        self._outcome = request.outcome
        if request.saving:
            # Unlike `wait_for`, this never cancels the write.
            await asyncio.wait([asyncio.wrap_future(request.saving)], timeout=SAVE_SECONDS)
        return answer

    async def _answer(self, status: int, body: bytes, kept: Iterable[tuple[bytes, bytes]] = ()) -> None:
        headers = [*kept, (b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await self._forward({"type": "http.response.start", "status": status, "headers": headers})
        await self._forward({"type": "http.response.body", "body": body})

    def _with_own_headers(self, start: Message) -> Message:
        own = {_ID_HEADER: self._context.correlation_id.encode()}
        if self._outcome:
            own[_APPLIED_HEADER] = self._outcome.encode()
        headers = [header for header in start.get("headers", ()) if header[0] not in own]
        return {**start, "headers": [*headers, *own.items()]}

    def _seed(self) -> str:
        return self.errata.seed(self._request())

    def _request(self, body: bytes | None = None) -> Request:
        scope = self._scope
        route = _route(scope, self._root_path)
        return Request(
            self._context, scope["method"], scope_target(scope), self._headers, route, _user(scope), body
        )


def _ends_answer(message: Message) -> bool:
    return message["type"] == "http.response.body" and not message.get("more_body")


def _headers(scope: Scope) -> dict[str, str]:
    """Joins repeated headers. Keeping one would let a signature cover a value that the handler never sees."""
    if not (pairs := list(scope["headers"])):
        return {}
    raw_names, raw_values = zip(*pairs, strict=True)
    names = _names(raw_names)
    headers = dict(zip(names, [value.decode("latin-1") for value in raw_values], strict=True))
    if len(headers) < len(names):
        values = defaultdict(list)
        for name, value in zip(names, raw_values, strict=True):
            values[name].append(value.decode("latin-1"))
        return {name: ",".join(each) for name, each in values.items()}
    return headers


@lru_cache(maxsize=256)
def _names(raw_names: tuple[bytes, ...]) -> list[str]:
    return [name.decode("latin-1").lower() for name in raw_names]


def scope_target(scope: Scope) -> str:
    raw_path = scope.get("raw_path") or quote_path(scope["path"]).encode()
    return request_target(raw_path.partition(b"?")[0], scope.get("query_string", b""))


def _user(scope: Scope) -> str | None:
    if "user" not in scope:
        return None
    # Starlette's base user raises NotImplementedError from `identity`.
    with suppress(Exception):
        if scope["user"].is_authenticated:
            return str(scope["user"].identity)
    return None


def _route(scope: Scope, root_path: str) -> str | None:
    """The matched template. A route knows only its own part; mounts and routers own what precedes it."""
    route: Any = scope.get("route")
    template: str | None = getattr(route, "path_format", None)
    if template is None or hasattr(route, "routes"):
        return None
    own, values = route.param_convertors, scope.get("path_params", {})
    depth = template.count("/")
    for name in own:
        depth += str(values.get(name)).count("/")
    if depth == scope["path"].count("/"):
        return template
    segments = scope["path"].removeprefix(root_path).split("/")
    outer = {str(value): f"{{{name}}}" for name, value in values.items() if name not in own}
    return "/".join(outer.get(segment, segment) for segment in segments[: len(segments) - depth]) + template
