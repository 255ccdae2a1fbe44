"""A real HTTP service on loopback that keeps a ledger and misbehaves on request.

with LedgerTarget(deduplicate=True) as target:
    target.queue(Reply(503, headers={"Retry-After": "1"}), Reply(drop=True))  # The next two requests.
    target.script = lambda received: Reply(422 if b"bad" in received.body else 200)  # All the others.
    ...send to target.url...
    target.wait_for(3)
    assert [effect.body for effect in target.applied] == [...]
"""

import asyncio
import json
import socket
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import uvloop
from multidict import CIMultiDict

from tests.support.ports import free_port


@dataclass(frozen=True)
class Received:
    method: str
    target: str  # Path and query, as on the wire.
    headers: CIMultiDict
    body: bytes
    at: float  # time.time()
    connection: int  # The same for requests that shared a connection.

    def json(self):
        return json.loads(self.body)


@dataclass(frozen=True)
class Reply:
    """The effect is applied on arrival: by default when the status is 2xx, also with `hang` or `drop`."""

    status: int = 200
    body: bytes | dict = b"{}"
    headers: dict = field(default_factory=dict)
    apply: bool | None = None
    delay: float = 0  # Seconds before answering.
    until: threading.Event | None = None  # Answer only once this is set.
    hang: bool = False  # Never answer.
    drop: bool = False  # Close the connection instead of answering.
    drip: float = 0  # Seconds between bytes of the body.
    drip_head: bool = False  # Drip the status line and headers too.
    raw: bytes | None = None  # Written in place of an HTTP answer.
    close: bool = False  # Close the connection after answering, without announcing it.


def redirect(location, status=307):
    return Reply(status, headers={"Location": location})


@contextmanager
def refusing_url():
    """A loopback port that refuses connections, held so that nothing else can take it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


class LedgerTarget:
    """`requests` is all that arrived and `applied` what took effect. `stop` and `start` keep port and ledger.

    With `deduplicate`, a request whose Idempotency-Key was already applied is answered but not applied.
    `script` runs in the server's thread, so it must not block.
    """

    def __init__(self, script=None, *, deduplicate=False, tls=None):
        self.script = script or (lambda received: Reply())
        self.deduplicate = deduplicate
        self.requests, self.applied = [], []
        self.port = free_port()
        self.connections = self.in_flight = self.peak_concurrency = 0
        self._tls, self._queued, self._keys, self._thread = tls, deque(), set(), None

    @property
    def url(self):
        return f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}"

    def queue(self, *replies):
        self._queued.extend(replies)

    def wait_for(self, count, timeout=60):
        deadline = time.monotonic() + timeout
        while len(self.requests) < count:
            assert time.monotonic() < deadline, f"{len(self.requests)} of {count} requests arrived"
            time.sleep(0.005)
        return list(self.requests)

    def start(self):
        listener = socket.create_server(("127.0.0.1", self.port), backlog=1024)
        ready = threading.Event()
        self._thread = threading.Thread(target=uvloop.run, args=[self._run(listener, ready)], daemon=True)
        self._thread.start()
        assert ready.wait(30), "the target did not start"
        return self

    def stop(self):
        if self._thread is not None:
            self._loop.call_soon_threadsafe(self._stopping.set)
            self._thread.join()
            self._thread = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    async def _run(self, listener, ready):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._serve, sock=listener, ssl=self._tls, backlog=1024)
        ready.set()
        await self._stopping.wait()
        server.close()

    async def _serve(self, reader, writer):
        self.connections += 1
        connection = self.connections
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
                while await self._handle(await _read(reader, connection), reader, writer):
                    pass
        finally:
            writer.close()

    async def _handle(self, received, reader, writer):
        """True while the connection stays open."""
        reply = self._queued.popleft() if self._queued else self.script(received)
        if 200 <= reply.status < 300 if reply.apply is None else reply.apply:
            self._apply(received)
        self.in_flight += 1
        self.peak_concurrency = max(self.peak_concurrency, self.in_flight)
        self.requests.append(received)
        try:
            await _wait(reply, reader)
            if reply.drop or reply.hang:
                return False
            await _write(reply, received, writer)
        finally:
            self.in_flight -= 1
        return not reply.close and received.headers.get("Connection") != "close"

    def _apply(self, received):
        key = received.headers.get("Idempotency-Key")
        if not (self.deduplicate and key and key in self._keys):
            self._keys.add(key)
            self.applied.append(received)


async def _read(reader, connection):
    start, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")[:-2]
    method, target, _ = start.split(" ")
    headers = CIMultiDict((name, value.strip()) for name, _, value in (line.partition(":") for line in lines))
    body = await reader.readexactly(int(headers.get("Content-Length", 0)))
    return Received(method, target, headers, body, time.time(), connection)


async def _wait(reply, reader):
    if reply.delay:
        await asyncio.sleep(reply.delay)
    while reply.until is not None and not reply.until.is_set():  # noqa: ASYNC110 (set by another thread)
        await asyncio.sleep(0.005)
    if reply.hang:
        await reader.read()


async def _write(reply, received, writer):
    body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
    if reply.status in (204, 304) or received.method == "HEAD":
        body = b""
    headers = {"Content-Type": "application/json", "Content-Length": len(body), **reply.headers}
    lines = [f"HTTP/1.1 {reply.status} Scripted", *(f"{name}: {value}" for name, value in headers.items())]
    head = "\r\n".join([*lines, "", ""]).encode()
    answer = head + body if reply.raw is None else reply.raw
    at_once = len(answer) if not reply.drip else 0 if reply.drip_head else len(head)
    writer.write(answer[:at_once])
    for byte in answer[at_once:]:
        await asyncio.sleep(reply.drip)
        writer.write(bytes([byte]))
        await writer.drain()
    await writer.drain()
