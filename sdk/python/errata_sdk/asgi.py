"""Middleware for FastAPI, Starlette and other asyncio ASGI applications."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from errata_sdk.asgi_body import BodyTap, Message, Receive
from errata_sdk.context import Context, current
from errata_sdk.core import SAVE_SECONDS, Errata
from errata_sdk.report import Request, is_refusal, is_reported, request_target

Scope = Message
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]

_ID_HEADER = b"x-correlation-id"
_MAX_HELD_BYTES = 1_000_000


class ErrataMiddleware:
    def __init__(self, app: App, errata: Errata | None = None) -> None:
        self.app = app
        self.errata = errata or Errata()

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


class _Exchange:
    """One request. A report reaches the disk before the caller hears of the failure."""

    def __init__(self, errata: Errata, scope: Scope, receive: Receive, send: Send) -> None:
        self._errata = errata
        self._scope = scope
        self._root_path = scope.get("root_path", "")  # Mounts extend it later.
        self._send = send
        self._headers = {
            name.decode("latin-1").lower(): value.decode("latin-1") for name, value in scope["headers"]
        }
        self._context = Context(self._headers.get("x-correlation-id"))
        self._body = BodyTap(receive, errata.max_body_bytes)
        self._status: int | None = None
        self._held: list[Message] = []
        self._held_bytes = 0

    async def run(self, app: App) -> None:
        token = current.set(self._context)
        claims_replay = self._errata.expects_replay(self._headers)
        try:
            if claims_replay and (refusal := self._errata.admit_replay(await self._request())):
                await self._answer(*refusal)
            else:
                await app(self._scope, self._body.receive, self._watch)
                await self._release()
        except Exception as error:
            if self._status is None:
                await self._answer(*await self._report(self._errata.fail, error))
                return
            if not is_reported(self._status):
                await self._report(self._errata.fail_after_answering, error, self._status)
            raise
        finally:
            current.reset(token)
            if not claims_replay:
                route = _route(self._scope, self._root_path) or scope_target(self._scope).partition("?")[0]
                self._errata.count(self._scope["method"], route)

    async def _watch(self, message: Message) -> None:
        # A mounted Starlette application sends its own 500 page and only then raises. So a 500 is held
        # until the application returns, and gives way to the coded answer if an exception follows.
        if self._held or message.get("status") == 500:
            self._held.append(message)
            self._held_bytes += len(message.get("body", b""))
            if self._held_bytes > _MAX_HELD_BYTES:
                await self._release()
        else:
            await self._forward(message)

    async def _release(self) -> None:
        held, self._held = self._held, []
        for message in held:
            await self._forward(message)

    async def _forward(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            status = self._status = message["status"]
            if is_reported(status):
                # Servers drop the unread body once the answer is out.
                await self._report(self._errata.report_response, status, with_body=not is_refusal(status))
            message = self._with_id(message)
        await self._send(message)

    async def _report(self, report: Callable[..., Any], *arguments: Any, with_body: bool = True) -> Any:
        request = await self._request(with_body=with_body)
        if not self._errata.start().mappings_tried.is_set():
            await asyncio.to_thread(self._errata.mappings)
        answer = report(request, *arguments)
        if request.saving:
            # Unlike `wait_for`, this never cancels the write.
            await asyncio.wait([asyncio.wrap_future(request.saving)], timeout=SAVE_SECONDS)
        return answer

    async def _answer(self, status: int, body: bytes) -> None:
        self._status = status
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await self._send(self._with_id({"type": "http.response.start", "status": status, "headers": headers}))
        await self._send({"type": "http.response.body", "body": body})

    def _with_id(self, start: Message) -> Message:
        headers = [header for header in start.get("headers", ()) if header[0] != _ID_HEADER]
        return {**start, "headers": [*headers, (_ID_HEADER, self._context.correlation_id.encode())]}

    async def _request(self, *, with_body: bool = True) -> Request:
        scope = self._scope
        return Request(
            self._context,
            scope["method"],
            scope_target(scope),
            self._headers,
            route=_route(scope, self._root_path),
            user=_user(scope),
            body=await self._body.whole() if with_body else None,
        )


def scope_target(scope: Scope) -> str:
    raw_path = scope.get("raw_path") or quote(scope["path"]).encode()
    return request_target(raw_path.partition(b"?")[0], scope.get("query_string", b""))


def _user(scope: Scope) -> str | None:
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
    depth = template.count("/") + sum(str(values.get(name)).count("/") for name in own)
    segments = scope["path"].removeprefix(root_path).split("/")
    outer = {str(value): f"{{{name}}}" for name, value in values.items() if name not in own}
    return "/".join(outer.get(segment, segment) for segment in segments[: len(segments) - depth]) + template
