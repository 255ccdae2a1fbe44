import asyncio
import gzip
import socket
import threading
import time

import pytest

from replay.transport.connections import Connections
from replay.transport.exchange import MAX_ANSWER_BYTES
from replay.transport.http import HttpSender
from replay.transport.outcomes import Outcome
from tests.replay.transport.sending import saved, send, send_all, target_at
from tests.support.target import LedgerTarget, Reply, redirect, refusing_url


@pytest.mark.parametrize(
    ("reply", "outcome", "kind"),
    [
        (Reply(201), "delivered", ""),
        (Reply(204), "delivered", ""),
        (Reply(401), "unauthorized", "http_401"),
        *[(Reply(status), "retry", f"http_{status}") for status in (408, 425, 429)],
        *[(Reply(status), "rejected", f"http_{status}") for status in (304, 400, 403, 409, 422)],
        *[(Reply(status), "unknown", f"http_{status}") for status in (500, 502, 503, 504)],
        (Reply(503, headers={"Retry-After": "0"}), "retry", "http_503"),
        (Reply(503, headers={"Retry-After": "soon"}), "unknown", "http_503"),
        (Reply(500, headers={"Retry-After": "1"}), "unknown", "http_500"),
        (Reply(500, {"error_code": "ERR-702"}), "retry", "http_500"),
        (Reply(500, {"error_code": "ERR-924"}), "unknown", "http_500"),
        (Reply(422, {"error_code": "ERR-702"}), "rejected", "http_422"),
        (Reply(drop=True), "unknown", "connection_lost"),
        (Reply(raw=b"not http\r\n\r\n"), "unknown", "bad_answer"),
        (Reply(headers={"Content-Length": 99}, close=True), "delivered", ""),
        (Reply(headers={"Content-Encoding": "gzip"}), "delivered", ""),
    ],
)
def test_each_answer_has_its_outcome(service, reply, outcome, kind):
    service.queue(reply)

    result = send(target_at(service.url), rolls_back={"ERR-702"})

    assert (result.outcome, result.kind, result.sent) == (outcome, kind, True)
    assert len(service.requests) == 1


def test_the_result_carries_the_answer(service):
    service.queue(Reply(429, {"error_code": "ERR-611"}, {"Retry-After": "7"}, delay=0.02))

    result = send(target_at(service.url))

    assert (result.status, result.error_code, result.retry_after_seconds) == (429, "ERR-611", 7)
    assert (result.answer, result.answer_content_type) == (b'{"error_code": "ERR-611"}', "application/json")
    assert result.duration_seconds >= 0.02


@pytest.mark.parametrize(
    ("reply", "outcome", "kind"),
    [
        (Reply(hang=True), "unknown", "timeout"),
        (Reply(drip=0.1, drip_head=True), "unknown", "timeout"),
        (Reply(body=b"x" * 10_000, drip=0.1), "delivered", ""),
    ],
)
def test_one_deadline_ends_a_slow_answer(service, reply, outcome, kind):
    service.queue(reply)

    result = send(target_at(service.url, timeout_seconds=0.7))

    assert (result.outcome, result.kind) == (outcome, kind)


def test_a_refused_connection_is_not_sent():
    with refusing_url() as url:
        result = send(target_at(url))

    assert (result.outcome, result.kind, result.sent) == (Outcome.RETRY, "refused", False)


def test_an_unknown_host_is_not_sent(monkeypatch):
    def no_such_name(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", no_such_name)

    result = send(target_at("http://orders.invalid"))

    assert (result.outcome, result.kind, result.sent) == (Outcome.RETRY, "dns", False)


def test_a_deadline_that_passes_during_the_handshake_is_not_sent():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        result = send(target_at(f"https://127.0.0.1:{silent.getsockname()[1]}", timeout_seconds=0.2))

    assert (result.outcome, result.kind, result.sent) == (Outcome.RETRY, "connect_timeout", False)


@pytest.mark.parametrize("method", ["GET", "PUT", "DELETE", "POST"])
def test_a_dropped_request_is_never_repeated_behind_the_callers_back(service, method):
    service.queue(Reply(), Reply(drop=True))

    results = send_all(target_at(service.url, idempotent=True), [saved(method=method)] * 2)

    assert [result.outcome for result in results] == ["delivered", "unknown"]
    assert [request.connection for request in service.requests] == [1, 1]


def test_a_service_that_closes_connections_unannounced_causes_no_doubt(service):
    service.script = lambda _: Reply(close=True)

    results = send_all(target_at(service.url), [saved()] * 20)

    assert {result.outcome for result in results} == {"delivered"}


@pytest.mark.parametrize("drip", [0, 0.001])
def test_a_connection_that_carried_a_failure_is_not_reused(service, drip):
    service.queue(Reply(500, drip=drip))

    failure, *_ = send_all(target_at(service.url, idempotent=True), [saved()] * 3)

    assert failure.answer == b"{}"
    assert [request.connection for request in service.requests] == [1, 2, 2]


def test_redirects_cookies_and_proxies_are_ignored(service, monkeypatch):
    with LedgerTarget() as bystander:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, bystander.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        service.queue(Reply(headers={"Set-Cookie": "session=first-user"}), redirect(bystander.url))

        results = send_all(target_at(f"http://localhost:{service.port}"), [saved()] * 2)

    assert [result.outcome for result in results] == ["delivered", "rejected"]
    assert "Cookie" not in service.requests[1].headers
    assert bystander.connections == 0


@pytest.mark.parametrize("headers", [{}, {"Content-Encoding": "gzip"}])
def test_a_huge_answer_is_capped(service, headers):
    body = b"x" * 5_000_000
    service.queue(Reply(body=gzip.compress(body) if headers else body, headers=headers))

    result = send(target_at(service.url))

    assert (result.outcome, result.answer) == ("delivered", body[:MAX_ANSWER_BYTES])


def test_nothing_is_sent_after_the_time_to_start_by(service):
    result = send(target_at(service.url), start_by=time.monotonic() - 1)

    assert (result.outcome, result.kind, result.sent) == (Outcome.RETRY, "too_late", False)
    assert service.connections == 0


def test_a_worker_thawed_just_before_writing_sends_nothing(service, monkeypatch):
    connect, start_by = Connections.connect, time.monotonic() + 0.3

    async def lease_runs_out(*arguments):
        connection = await connect(*arguments)
        await asyncio.sleep(start_by + 0.01 - time.monotonic())
        return connection

    with monkeypatch.context() as patch:
        patch.setattr(Connections, "connect", lease_runs_out)
        result = send(target_at(service.url), start_by=start_by)
    send(target_at(service.url), saved(endpoint="/afterwards"))

    assert (result.outcome, result.kind, result.sent) == (Outcome.RETRY, "too_late", False)
    assert [request.target for request in service.requests] == ["/afterwards"]


def test_a_worker_thawed_past_its_deadline_still_reads_the_success_that_was_waiting(service):
    frozen = threading.Event()
    service.queue(Reply(until=frozen))

    def freeze():
        frozen.set()
        time.sleep(0.8)

    async def run():
        async with HttpSender(target_at(service.url, timeout_seconds=0.7)) as sender:
            sending = asyncio.create_task(sender.send(saved()))
            await asyncio.to_thread(service.wait_for, 1)
            freeze()
            return await sending

    assert asyncio.run(run()).outcome == "delivered"


def test_concurrent_sends_each_get_their_own_answer(service):
    everyone = threading.Event()

    def echo(received):
        if len(service.requests) == 149:
            everyone.set()
        return Reply(body=received.body, until=everyone)

    service.script = echo
    bodies = [str(number).encode() for number in range(150)]

    async def run():
        async with HttpSender(target_at(service.url)) as sender:
            return await asyncio.gather(*(sender.send(saved(body=body)) for body in bodies))

    assert [result.answer for result in asyncio.run(run())] == bodies
    assert service.peak_concurrency == 150
