"""Guards FastAPI's routes, over a sync or an async SQLAlchemy engine."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from datetime import timedelta
from functools import partial, wraps
from typing import Any, TypeVar

from anyio import CancelScope
from fastapi import BackgroundTasks, HTTPException, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from sqlalchemy import MetaData
from starlette.requests import ClientDisconnect

from errata_sdk.applied import Operation
from errata_sdk.exchange import current_exchange
from errata_sdk.once import http
from errata_sdk.once.keys import KEEP, Key
from errata_sdk.once.sqlalchemy import SQLAlchemyGuard, SQLAlchemyTransaction
from errata_sdk.report import READS, Request, is_success

Result = TypeVar("Result")
Handler = Callable[[Any], Awaitable[Response]]

_attempt: ContextVar["_Attempt"] = ContextVar("errata_attempt")


class Once:
    """`APIRouter(route_class=once.route)` guards a router's writes, and `Depends(once.session)` does them.

    `required` refuses a write that has no key. The other arguments are those of `SQLAlchemyGuard`.
    """

    def __init__(
        self, sessions: Any, metadata: MetaData, *, required: bool = False, keep: timedelta = KEEP
    ) -> None:
        self._guard = SQLAlchemyGuard(sessions, metadata, keep=keep)
        self._required = required
        respond = self._respond

        class GuardedRoute(APIRoute):
            def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
                super().__init__(path, _claiming(endpoint), **options)

            def get_route_handler(self) -> Any:
                return partial(respond, super().get_route_handler())

        self.route: type[APIRoute] = GuardedRoute

    async def session(self) -> Any:
        """A dependency: the session whose work commits with the key, if the answer is a success."""
        if (attempt := _attempt.get(None)) is None:
            raise RuntimeError("once.session needs a route of APIRouter(route_class=once.route).")
        return await attempt.database.open()

    async def was_applied(self, operation: Operation) -> bool | None:
        """A check for `AppliedEndpoint`."""
        async with _connected(self._guard) as database:
            return await database.call(lambda keys: http.was_applied(keys, operation))

    async def _respond(self, handler: Handler, request: Any) -> Response:
        if (exchange := current_exchange()) is None:
            raise RuntimeError(http.NO_MIDDLEWARE)
        # FastAPI must have the body before the middleware, since other middleware may stand between the two.
        if request.method not in READS:
            try:
                await request.body()
            except ClientDisconnect as error:
                raise HTTPException(400, "The body did not arrive whole.") from error
        described = await exchange.whole_request()
        tenant = exchange.errata.tenant_of(described)
        async with _connected(self._guard) as database:
            attempt = _Attempt(
                database, described, partial(http.key_of, described, tenant, required=self._required)
            )
            token = _attempt.set(attempt)
            try:
                return await attempt.finish(await handler(request))
            except tuple(http.REFUSALS) as error:
                status, headers = http.REFUSALS[type(error)]
                raise HTTPException(status, str(error), headers) from error
            finally:
                _attempt.reset(token)


def _claiming(endpoint: Any) -> Callable[..., Any]:
    """The claim comes after the dependencies, since one of them names the user."""
    if inspect.isgeneratorfunction(endpoint) or inspect.isasyncgenfunction(endpoint):
        raise TypeError(http.NO_STREAMS)
    # `include_router` may make a route again from the endpoint that the first one has.
    if getattr(endpoint, "claims_key", False):
        return endpoint  # type: ignore[no-any-return]
    is_async = any(map(inspect.iscoroutinefunction, (endpoint, inspect.unwrap(endpoint))))

    @wraps(endpoint)
    async def claim_first(**values: Any) -> Any:
        if repeated := await _attempt.get().claim():
            return repeated
        return await (endpoint(**values) if is_async else run_in_threadpool(partial(endpoint, **values)))

    vars(claim_first)["claims_key"] = True
    return claim_first


class _Attempt:
    def __init__(self, database: "_Database", request: Request, find_key: Callable[[], Key | None]) -> None:
        self.database = database
        self._request = request
        self._find_key = find_key
        self._claimed: Key | None = None
        self._user: str | None = None
        self._is_repeat = False

    async def claim(self) -> Response | None:
        if self._request.method in READS or (key := self._find_key()) is None:
            return None
        if (stored := await self.database.call(lambda keys: keys.claim(key))) is None:
            self._claimed, self._user = key, self._request.user_id
            return None
        status, headers, body = http.Answer.repeated(stored)
        # The dependencies have run again. Their writes are rolled back, and their background tasks dropped.
        self._is_repeat = True
        response = Response(body, status, background=BackgroundTasks())
        response.raw_headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]
        return response

    async def finish(self, response: Response) -> Response:
        method, status = self._request.method, response.status_code
        if self._is_repeat or not (status < 400 if method in READS else is_success(method, status)):
            return response
        if key := self._claimed:
            if not hasattr(response, "body"):
                raise TypeError(http.NO_STREAMS)
            if self._request.user_id != self._user:
                raise RuntimeError(http.LATE_USER)
            answer = http.Answer(status, response.headers.items(), bytes(response.body)).encode()
            await self.database.call(lambda keys: keys.store(key, answer))
        if self.database.is_open:
            await self.database.call(SQLAlchemyTransaction.commit)
        return response


class _Database:
    """One transaction, begun at its first use. It runs on threads, or in an async engine's greenlet."""

    def __init__(self, guard: SQLAlchemyGuard) -> None:
        self._guard = guard
        self._is_async = guard.engine.dialect.is_async
        self._connection: Any = None
        self._session: Any = None

    @property
    def is_open(self) -> bool:
        return self._session is not None

    async def open(self) -> Any:
        if not self.is_open:
            connect = self._guard.engine.connect
            # Not in FastAPI's threads: waiters for the pool could fill them, and those who hold it need one.
            self._connection = connection = await (
                connect() if self._is_async else asyncio.to_thread(connect)
            )
            self._session = session = self._guard.session_on(connection)
            if self._is_async:
                connection, session = connection.sync_connection, session.sync_session
            self._keys = await self._run(partial(self._guard.begin, connection, session))
        return self._session

    async def call(self, action: Callable[[SQLAlchemyTransaction], Result]) -> Result:
        await self.open()
        return await self._run(partial(action, self._keys))

    async def close(self) -> None:
        """Rolls back what is not committed."""
        if self.is_open:
            with CancelScope(shield=True):
                try:
                    await self._close(self._session)
                finally:
                    await self._close(self._connection)

    async def _close(self, resource: Any) -> None:
        await (resource.close() if self._is_async else run_in_threadpool(resource.close))

    async def _run(self, action: Callable[[], Result]) -> Result:
        if self._is_async:
            result: Result = await self._connection.run_sync(lambda _: action())
            return result
        return await run_in_threadpool(action)


@asynccontextmanager
async def _connected(guard: SQLAlchemyGuard) -> AsyncIterator[_Database]:
    database = _Database(guard)
    try:
        yield database
    finally:
        await database.close()
