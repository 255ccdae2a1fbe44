"""The interceptors, with real grpcio clients and servers, sync and asyncio."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc
import pytest

from errata_sdk import correlate, correlation_id, set_applied, set_user
from errata_sdk.chains import random_seed
from errata_sdk.context import Context, running
from errata_sdk.grpc import (
    AioServerInterceptor,
    ClientInterceptor,
    ServerInterceptor,
    aio_client_interceptors,
)
from errata_sdk.work import Work

DIRECT = [("grpc.enable_http_proxy", 0)]
KINDS = ["unary_unary", "unary_stream", "stream_unary", "stream_stream"]


def act(word, context):
    """Gives the answer, which under asyncio may be an abort to await."""
    set_user("anna")
    if word == b"commit":
        set_applied("maybe")
    if word in (b"crash", b"commit"):
        raise TimeoutError("the ledger is silent")
    if word == b"abort":
        return context.abort(grpc.StatusCode.INVALID_ARGUMENT, "No such card")
    if word == b"set code":
        context.set_code(grpc.StatusCode.UNAVAILABLE)
        context.set_details("Closed")
    return correlation_id().encode()


def answer(word, context):
    if word == b"wrap":
        try:
            act(b"crash", context)
        except TimeoutError:
            context.abort(grpc.StatusCode.DEADLINE_EXCEEDED, "Try later")
    return act(word, context)


async def answer_async(word, context):
    if word == b"wrap":
        try:
            act(b"crash", context)
        except TimeoutError:
            await context.abort(grpc.StatusCode.DEADLINE_EXCEEDED, "Try later")
    result = act(word, context)
    return result if isinstance(result, bytes) else await result


def stream(word, context):
    yield answer(b"", context)
    yield answer(word, context)


async def stream_async(word, context):
    yield await answer_async(b"", context)
    yield await answer_async(word, context)


async def first_async(words, context):
    return await answer_async(await context.read(), context)


async def each_async(words, context):
    async for word in words:
        await context.write(await answer_async(word, context))


SYNC = [answer, stream, lambda words, c: answer(next(words), c), lambda words, c: stream(next(words), c)]
ASYNC = [answer_async, stream_async, first_async, each_async]


def bank(methods):
    handlers = {
        kind: getattr(grpc, f"{kind}_rpc_method_handler")(method)
        for kind, method in zip(KINDS, methods, strict=True)
    }
    return [grpc.method_handlers_generic_handler("shop.Bank", handlers)]


@pytest.fixture
def errata(make_errata):
    return make_errata()


@pytest.fixture(params=["sync", "aio"])
def address(request, errata):
    if request.param == "sync":
        with ThreadPoolExecutor(2) as threads:
            server = grpc.server(threads, bank(SYNC), [ServerInterceptor(errata)])
            port = server.add_insecure_port("127.0.0.1:0")
            server.start()
            yield f"127.0.0.1:{port}"
            server.stop(None).wait()
        return

    async def start():
        server = grpc.aio.server(handlers=bank(ASYNC), interceptors=[AioServerInterceptor(errata)])
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
        return server, port

    server, port = on_the_loop(start())
    yield f"127.0.0.1:{port}"
    on_the_loop(server.stop(None))


LOOP = asyncio.new_event_loop()


@pytest.fixture(scope="module", autouse=True)
def _loop():
    """grpc.aio is reliable only on one event loop in a process."""
    thread = threading.Thread(target=LOOP.run_forever, daemon=True)
    thread.start()
    yield
    LOOP.call_soon_threadsafe(LOOP.stop)
    thread.join()


def on_the_loop(coroutine):
    return asyncio.run_coroutine_threadsafe(coroutine, LOOP).result(60)


def call_sync(address, kind, word, read_only=False, **options):
    with grpc.insecure_channel(address, DIRECT) as plain:
        channel = grpc.intercept_channel(plain, ClientInterceptor(read_only=read_only))
        sent = iter([word]) if kind.startswith("stream") else word
        got = getattr(channel, kind)(f"/shop.Bank/{kind}")(sent, timeout=60, **options)
        return set(got) if kind.endswith("stream") else {got}


def call_aio(address, kind, word, read_only=False, **options):
    async def call():
        interceptors = aio_client_interceptors(read_only=read_only)
        async with grpc.aio.insecure_channel(address, DIRECT, interceptors=interceptors) as channel:
            sent = iter([word]) if kind.startswith("stream") else word
            got = getattr(channel, kind)(f"/shop.Bank/{kind}")(sent, timeout=60, **options)
            return {each async for each in got} if kind.endswith("stream") else {await got}

    return on_the_loop(call())


@pytest.fixture(params=[call_sync, call_aio])
def call(request, address):
    return lambda *args, **options: request.param(address, *args, **options)


def in_a_request():
    context = Context("tap-1", "заказы", Work(frozenset(), random_seed))
    return running(context), context.work


def test_every_kind_of_call_carries_the_id_and_is_counted(call, errata, portal):
    with correlate("tap-1"):
        assert [call(kind, b"") for kind in KINDS] == [{b"tap-1"}] * 4
        assert call("unary_unary", b"", metadata=[("x-correlation-id", "own")]) == {b"own"}
    assert len(call("unary_unary", b"").pop()) == 36

    errata.close(60)
    assert (sum(count["attempts"] for count in portal.counts), portal.logs) == (6, [])


@pytest.mark.parametrize("kind", ["unary_unary", "unary_stream"])
def test_a_crash_is_logged_with_its_code_its_caller_and_no_credentials(call, portal, kind):
    with in_a_request()[0], pytest.raises(grpc.RpcError) as raised:
        call(kind, b"crash", metadata=[("authorization", "Bearer hunter2"), ("trace-bin", b"\xff")])

    [log] = portal.wait_for_logs()
    assert raised.value.code() == grpc.StatusCode.UNKNOWN
    expected = {"correlation_id": "tap-1", "caller": "заказы", "error_code": "ERR-904"}
    assert log.items() >= (expected | {"message": "the ledger is silent"}).items()
    assert log["request_context"].items() >= {"endpoint": f"/shop.Bank/{kind}", "user_id": "anna"}.items()
    assert ("hunter2" in str(log), "gRPC" in log["payload_omitted"]) == (False, True)


def test_a_failing_status_is_logged_with_its_details_or_its_cause(call, portal):
    for count, word in enumerate((b"abort", b"set code", b"wrap"), 1):
        with pytest.raises(grpc.RpcError):
            call("unary_unary", word)
        portal.wait_for_logs(count)

    assert [(log["message"], log.get("error_code"), log.get("stage")) for log in portal.logs] == [
        ("INVALID_ARGUMENT: No such card", None, "declined"),
        ("UNAVAILABLE: Closed", "ERR-999", None),
        ("the ledger is silent", "ERR-904", None),
    ]


def test_a_call_counts_as_possibly_applied_unless_it_was_refused(call):
    def applied(word, **options):
        request, work = in_a_request()
        with request, suppress(grpc.RpcError):
            call("unary_unary", word, **options)
        return work.applied()

    assert [applied(word) for word in (b"", b"commit", b"abort", b"crash")] == ["maybe", "maybe", None, None]
    assert applied(b"", read_only=True) is None
