"""Runs each call under its correlation id, counts it, and reports its failure. No call is replayable."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import grpc

from errata_sdk.chains import random_seed
from errata_sdk.context import CORRELATION_HEADER, Context, running
from errata_sdk.core import SAVE_SECONDS, Errata
from errata_sdk.grpc.statuses import HTTP_STATUSES
from errata_sdk.handled import examine
from errata_sdk.headers import APPLIED_HEADER
from errata_sdk.report import Request
from errata_sdk.work import Work

_ID_NAME = CORRELATION_HEADER.lower()
_KINDS = ("unary_unary", "unary_stream", "stream_unary", "stream_stream")
_OWN_SERVICES = ("/grpc.health.", "/grpc.reflection.")
_END = object()


class ServerInterceptor(grpc.ServerInterceptor):
    def __init__(self, errata: Errata | None = None) -> None:
        self._errata = errata or Errata()
        self._errata.start()

    def intercept_service(self, continuation: Any, details: Any) -> Any:
        return _watched(continuation(details), self._errata, details)


class AioServerInterceptor(grpc.aio.ServerInterceptor):
    def __init__(self, errata: Errata | None = None) -> None:
        self._errata = errata or Errata()
        self._errata.start()

    async def intercept_service(self, continuation: Any, details: Any) -> Any:
        return _watched(await continuation(details), self._errata, details)


def _watched(handler: Any, errata: Errata, details: Any) -> Any:
    if handler is None or details.method.startswith(_OWN_SERVICES):
        return handler
    kind = next(kind for kind in _KINDS if getattr(handler, kind))
    method = getattr(handler, kind)
    call = _Call(errata, details, method)
    # grpc.aio chooses how to run a method by the same tests.
    watched: Any
    if inspect.isasyncgenfunction(method):
        watched = call.stream_async
    elif inspect.iscoroutinefunction(method):
        watched = call.answer_async
    else:
        watched = call.stream if handler.response_streaming else call.answer
    make = getattr(grpc, f"{kind}_rpc_method_handler")
    return make(watched, handler.request_deserializer, handler.response_serializer)


class _Call:
    """A stream's context is set for each step, since the server may leave the generator at any `yield`."""

    def __init__(self, errata: Errata, details: Any, method: Callable[[Any, Any], Any]) -> None:
        self._errata = errata
        self._method = method
        headers = {name: value for name, value in details.invocation_metadata or () if isinstance(value, str)}
        self._context = Context(
            headers.get(_ID_NAME), errata.service, Work(errata.ignored_tables, random_seed)
        )
        self._request = Request(self._context, "POST", details.method, headers, route=details.method)
        self._request.no_body = "A gRPC call's message is not kept."

    def answer(self, request: Any, servicer: Any) -> Any:
        with self._watching(servicer, blocks=True), running(self._context):
            return self._method(request, servicer)

    def stream(self, request: Any, servicer: Any) -> Iterator[Any]:
        with self._watching(servicer, blocks=True):
            with running(self._context):
                step = partial(next, iter(self._method(request, servicer)), _END)
            while True:
                with running(self._context):
                    message = step()
                if message is _END:
                    return
                yield message

    async def answer_async(self, request: Any, servicer: Any) -> Any:
        await self._errata.wait_for_mappings()
        try:
            with self._watching(servicer, blocks=False), running(self._context):
                return await self._method(request, servicer)
        finally:
            await self._saved()

    async def stream_async(self, request: Any, servicer: Any) -> AsyncIterator[Any]:
        await self._errata.wait_for_mappings()
        try:
            with self._watching(servicer, blocks=False):
                messages = self._method(request, servicer)
                while True:
                    with running(self._context):
                        message = await anext(messages, _END)
                    if message is _END:
                        return
                    yield message
        finally:
            await self._saved()

    async def _saved(self) -> None:
        if saving := self._request.saving:
            await asyncio.wait([asyncio.wrap_future(saving)], timeout=SAVE_SECONDS)

    @contextmanager
    def _watching(self, servicer: Any, *, blocks: bool) -> Iterator[None]:
        servicer.set_trailing_metadata([(_ID_NAME, self._context.correlation_id)])
        try:
            yield
        except Exception as error:
            self._report(servicer, error)
            raise
        else:
            self._report(servicer, None)
        finally:
            self._errata.count("POST", self._request.target)
            if blocks and self._request.saving:
                wait([self._request.saving], SAVE_SECONDS)

    def _report(self, servicer: Any, error: BaseException | None) -> None:
        code, details = _status_of(servicer)
        # A bare RpcError says that the caller went away while its messages were being read.
        if type(error) is grpc.RpcError or (error is None and code is None):
            return
        status, message = HTTP_STATUSES.get(code, 500), None
        if code and (error is None or type(error) in (Exception, grpc.aio.AbortError)):
            # `abort` raises an exception that says nothing, perhaps while the real one is being handled.
            error = error.__context__ if error and status >= 500 else None
            message = None if error else f"{code.name}: {details}"
        failure = examine(self._errata.mappings(), self._request.target, status, error)
        self._errata.report_answer(self._request, failure._replace(message=message))
        if self._request.outcome:
            with suppress(AttributeError):
                own = (APPLIED_HEADER.lower(), self._request.outcome)
                servicer.set_trailing_metadata([*(servicer.trailing_metadata() or ()), own])


def _status_of(servicer: Any) -> tuple[Any, str]:
    """The failing status code that the method has set, if any, and its details."""
    # grpc.aio gives a sync method a context that cannot be read.
    if not hasattr(servicer, "code"):
        return None, ""
    code, details = servicer.code(), servicer.details() or ""
    details = details.decode(errors="replace") if isinstance(details, bytes) else details
    return None if code is grpc.StatusCode.OK else code, details
