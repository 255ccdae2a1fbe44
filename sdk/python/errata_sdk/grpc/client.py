"""Outgoing calls name their request and their caller, and count as possibly applied unless refused."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import grpc

from errata_sdk.context import CORRELATION_HEADER, current
from errata_sdk.grpc.statuses import REFUSALS
from errata_sdk.headers import APPLIED_HEADER, CALLER_HEADER

# Takes a call's status code and trailing metadata.
Settle = Callable[[Any, Any], None]


class _Interceptor:
    def __init__(self, *, read_only: bool = False) -> None:
        self._read_only = read_only

    def _begin(self, details: Any) -> tuple[Any, Settle]:
        if (context := current.get()) is None:
            return details, lambda *_: None
        given = list(details.metadata or ())
        ours = {CORRELATION_HEADER.lower(): context.correlation_id}
        if context.service:
            ours[CALLER_HEADER] = quote(context.service, safe="")
        for name, _ in given:
            ours.pop(name, None)
        committed = set() if self._read_only or not context.work else context.work.committed
        committed.add(token := object())

        def settle(code: Any, trailing: Any) -> None:
            said = dict(iter(trailing or ())).get(APPLIED_HEADER.lower())
            if said == "lost" or (code in REFUSALS and not said):
                committed.discard(token)

        return details._replace(metadata=self._metadata(*given, *ours.items())), settle

    def _metadata(self, *pairs: Any) -> Any:
        return pairs


class ClientInterceptor(
    _Interceptor,
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    """For `grpc.intercept_channel`. With `read_only`, no call is taken for a write."""

    def intercept_unary_unary(self, continuation: Any, details: Any, request: Any) -> Any:
        details, settle = self._begin(details)
        call = continuation(details, request)
        call.add_done_callback(lambda _: settle(call.code(), call.trailing_metadata()))
        return call

    def _intercept_stream(self, continuation: Any, details: Any, request: Any) -> Any:
        """A stream may do a part of its work before it is refused."""
        return continuation(self._begin(details)[0], request)

    intercept_unary_stream = intercept_stream_unary = intercept_stream_stream = _intercept_stream


class _AioInterceptor(_Interceptor):
    def _metadata(self, *pairs: Any) -> Any:
        return grpc.aio.Metadata(*pairs)

    async def _intercept_stream(self, continuation: Any, details: Any, request: Any) -> Any:
        return await continuation(self._begin(details)[0], request)


class _UnaryUnary(_AioInterceptor, grpc.aio.UnaryUnaryClientInterceptor):
    async def intercept_unary_unary(self, continuation: Any, details: Any, request: Any) -> Any:
        details, settle = self._begin(details)
        call = await continuation(details, request)
        try:
            settle(await call.code(), await call.trailing_metadata())
        finally:
            # Does nothing to a call that has ended. While this waits, the caller's cancel reaches only here.
            call.cancel()
        return call


class _UnaryStream(_AioInterceptor, grpc.aio.UnaryStreamClientInterceptor):
    intercept_unary_stream = _AioInterceptor._intercept_stream


class _StreamUnary(_AioInterceptor, grpc.aio.StreamUnaryClientInterceptor):
    intercept_stream_unary = _AioInterceptor._intercept_stream


class _StreamStream(_AioInterceptor, grpc.aio.StreamStreamClientInterceptor):
    intercept_stream_stream = _AioInterceptor._intercept_stream


def aio_client_interceptors(*, read_only: bool = False) -> list[Any]:
    """For a `grpc.aio` channel, which uses an interceptor for only one kind of call."""
    return [kind(read_only=read_only) for kind in (_UnaryUnary, _UnaryStream, _StreamUnary, _StreamStream)]
