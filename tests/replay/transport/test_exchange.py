"""What goes on the wire, and the ways that servers spell an answer."""

import asyncio
import random
import socket

import pytest
import uvloop
from yarl import URL

from replay.transport import connections
from replay.transport.credentials import Credentials
from replay.transport.exceptions import RefusedError
from replay.transport.exchange import Connection
from replay.transport.http import HttpSender
from replay.transport.preparing import Prepared
from tests.replay.transport.sending import saved, send, send_all, target_at
from tests.support.target import Reply, refusing_url

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
CHUNKED = b"HTTP/1.1 201 New\r\nTransfer-Encoding: chunked\r\n\r\n1\r\no\r\n1 \r\nk\r\n0\r\nA: 1\r\n\r\n"
INTERIM = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nContent-Encoding: gzip\r\n\r\n"
SPELLINGS = [OK, CHUNKED, INTERIM + OK, OK.replace(b"\r", b""), OK.replace(b" OK", b""), b"\r\n" + OK]


@pytest.mark.parametrize("raw", SPELLINGS)
def test_a_whole_answer_leaves_its_connection_for_the_next_request(service, raw):
    service.script = lambda _: Reply(raw=raw)

    results = send_all(target_at(service.url, idempotent=True), [saved()] * 2)

    assert [(result.outcome, result.answer) for result in results] == [("delivered", b"ok")] * 2
    assert service.connections == 1


@pytest.mark.parametrize(
    ("reply", "outcome", "kind", "answer"),
    [
        (Reply(raw=b"HTTP/1.0 200 OK\r\n\r\nuntil the end", close=True), "delivered", "", b"until the end"),
        (Reply(raw=OK.replace(b"OK", b"OK\r\nConnection: close")), "delivered", "", b"ok"),
        (Reply(raw=OK + b"HTTP/1.1 500 Unasked\r\n\r\n"), "delivered", "", b"ok"),
        (Reply(raw=OK + b"HTTP/1.1 2"), "delivered", "", b"ok"),
        (Reply(raw=OK + b"rubbish"), "delivered", "", b"ok"),
        (Reply(raw=CHUNKED.replace(b"1 \r", b"x\r")), "delivered", "", b"o"),
        (Reply(raw=INTERIM, close=True), "unknown", "connection_lost", b""),
        (Reply(raw=b"HTTP/1.1 200 OK\r\nContent-", close=True), "unknown", "connection_lost", b""),
        (Reply(raw=b"HTTP/1.1 101 Switching\r\n\r\n"), "unknown", "http_101", b""),
        (Reply(raw=b"HTTP/1.1 200 OK\r\nEndless: " + b"x" * 3_000_000), "unknown", "bad_answer", b""),
    ],
)
def test_any_other_answer_ends_its_connection(service, reply, outcome, kind, answer):
    service.queue(reply, Reply(422))

    first, second = send_all(target_at(service.url, idempotent=True), [saved()] * 2)

    assert (first.outcome, first.kind, first.answer) == (outcome, kind, answer)
    assert (second.kind, service.connections) == ("http_422", 2)


def test_an_answer_reads_the_same_however_it_is_cut():
    class Wire(asyncio.Transport):
        def write(self, data):
            pass

        def is_closing(self):
            return False

        def get_write_buffer_size(self):
            return 0

    async def read(raw, chance):
        connection = Connection()
        connection.connection_made(Wire())
        answered = connection.send(b"", seconds=5, head_only=False)
        cuts = sorted(chance.sample(range(1, len(raw)), 6))
        for start, end in zip([0, *cuts], [*cuts, len(raw)], strict=True):
            connection.data_received(raw[start:end])
        answer = await answered
        return answer.status // 100, answer.body, answer.header(b"content-encoding"), connection.is_open

    async def read_all():
        chance = random.Random(3)
        return [await read(raw, chance) for raw in SPELLINGS * 50]

    assert asyncio.run(read_all()) == [(2, b"ok", "", True)] * 300


def test_the_answer_to_head_has_no_body_to_wait_for(service):
    service.queue(Reply(raw=b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n"))
    target = target_at(service.url, idempotent=True, allowed_methods=("HEAD", "POST"), timeout_seconds=120)

    results = send_all(target, [saved(method="HEAD", body=b""), saved()])

    assert [result.answer for result in results] == [b"", b"{}"]


@pytest.mark.parametrize(("method", "length"), [("GET", None), ("POST", "0"), ("DELETE", "0")])
def test_a_request_without_a_body_says_so_where_one_is_usual(service, method, length):
    send(target_at(service.url), saved(method=method, body=b""))

    assert service.requests[0].headers.get("Content-Length") == length


def test_fixed_headers_replace_the_usual_ones(service):
    send(target_at(service.url))
    send(target_at(service.url, credentials=Credentials(headers={"host": "orders", "ACCEPT": "text/xml"})))

    assert [(each.headers.getall("Host"), each.headers.getall("Accept")) for each in service.requests] == [
        ([f"127.0.0.1:{service.port}"], ["*/*"]),
        (["orders"], ["text/xml"]),
    ]


def test_a_line_break_that_passed_every_other_check_is_not_written(service):
    async def run():
        async with HttpSender(target_at(service.url)) as sender:
            await sender.exchange(Prepared("GET", URL(service.url), {"A": "1\r\nB: 2"}, b""))

    with pytest.raises(RefusedError):
        asyncio.run(run())
    assert service.connections == 0


def test_a_large_body_arrives_whole_on_the_workers_loop(service):
    body = random.Random(1).randbytes(8_000_000)

    async def run():
        async with HttpSender(target_at(service.url)) as sender:
            return await sender.send(saved(body=body))

    assert uvloop.run(run()).outcome == "delivered"
    assert service.requests[0].body == body


def test_an_idle_connection_is_not_trusted_for_long(service, monkeypatch):
    monkeypatch.setattr(connections, "KEEP_ALIVE_SECONDS", 0)

    send_all(target_at(service.url, idempotent=True), [saved()] * 2)

    assert service.connections == 2


def test_a_name_is_looked_up_again_after_a_failure_and_each_address_is_tried(service, monkeypatch):
    def look_up(*_, **__):
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port)) for port in answer]

    with refusing_url() as refusing:
        answers = [socket.gaierror(socket.EAI_AGAIN, "Try again"), [URL(refusing).port, service.port]]
        monkeypatch.setattr(socket, "getaddrinfo", look_up)
        results = send_all(target_at("http://orders.invalid"), [saved()] * 3)

    assert [result.kind for result in results] == ["dns", "", ""]


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
def test_a_connection_that_has_just_been_reset_is_not_written_to(service, run):
    async def reset_and_reuse():
        pool = connections.Connections(service.url, None)
        connection = await pool.connect(5)
        pool.keep(connection)
        # As the loop does on a reset: the protocol hears of it a turn later.
        connection._transport.abort()
        return pool.reuse()

    assert run(reset_and_reuse()) is None
