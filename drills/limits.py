"""Requests past each limit, many at once, against one web process whose peak memory is read afterwards."""

import asyncio
import contextlib
import gzip
import socket
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import brotli

from drills.processes import children_of, peak_megabytes
from drills.report import Check
from drills.web import Web, web_alone
from errors.base.core.encodings import zstd  # type: ignore[attr-defined]

MB = 1024 * 1024
MEMORY_CAP_MEGABYTES = 768
BODY_TIMEOUT_SECONDS = 2
PATIENCE_SECONDS = 60
LEVELS = 400_000
INGEST, API = "/api/v1/error-logs", "/api/v1/releases"


@dataclass(frozen=True)
class Case:
    name: str
    path: str
    headers: str
    pieces: Sequence[bytes]
    status: int
    pause_seconds: float = 0


def limits(folder: Path, *, at_once: int) -> Iterator[Check]:
    with web_alone(folder, ERRATA_BODY_TIMEOUT_SECONDS=str(BODY_TIMEOUT_SECONDS)) as web:
        [forks, server] = sorted(children_of(web.pid))
        for case in _cases():
            began = time.monotonic()
            [alone] = asyncio.run(_together(web, case, 1))
            took = time.monotonic() - began
            crowd = Counter(asyncio.run(_together(web, case, at_once)))
            # A reader shares with the fork server all that it began with.
            growth = [peak_megabytes(reader) - peak_megabytes(forks) for reader in children_of(forks)]
            peak = peak_megabytes(server) + sum(growth)
            # In a crowd, "come back later" is as good as the refusal itself.
            held = (
                alone == case.status and crowd.keys() <= {case.status, 503} and peak <= MEMORY_CAP_MEGABYTES
            )
            observed = f"{alone} in {took:.2f} s; {at_once} at once {dict(crowd)}; peak so far {peak} MB"
            yield Check(f"{case.name} to {case.path} is refused", held, observed)
        [status] = asyncio.run(_together(web, _whole("", INGEST, b'{"message": "still here"}', 200), 1))
        yield Check("A good log is stored afterwards", status == 200, str(status))


def _cases() -> Iterator[Case]:
    chunk = b"%x\r\n%b\r\n" % (MB, b" " * MB)
    for path, unusable in ((INGEST, 422), (API, 400)):
        yield Case("A declared terabyte", path, f"Content-Length: {MB * MB}", [b"["], 413)
        yield Case("An oversized chunked body", path, "Transfer-Encoding: chunked", [chunk] * 40, 413)
        yield _whole(f"{LEVELS:,} levels", path, b'{"a":' * LEVELS + b"1" + b"}" * LEVELS, unusable)
        yield Case("A slow body", path, "Content-Length: 1000", [b" "] * 1000, 408, pause_seconds=0.5)
        yield _whole("Ten million empty objects", path, b"[" + b"{}," * 10**7 + b"{}]", 413)
    plain = b" " * (256 * MB)
    packed = {
        "gzip": gzip.compress(plain, 1),
        "zstd": zstd.compress(plain),
        "br": brotli.compress(plain, quality=1),
    }
    for encoding, body in packed.items():
        yield _whole(f"256 MB as {encoding}", INGEST, body, 413, f"\r\nContent-Encoding: {encoding}")


def _whole(name: str, path: str, body: bytes, status: int, more_headers: str = "") -> Case:
    pieces = [body[start : start + MB] for start in range(0, len(body), MB)]
    return Case(name, path, f"Content-Length: {len(body)}{more_headers}", pieces, status)


async def _together(web: Web, case: Case, copies: int) -> list[int]:
    return await asyncio.gather(*(_status(web, case) for _ in range(copies)))


async def _status(web: Web, case: Case) -> int:
    """0 when there was no answer. A bare socket, since a stream forgets an answer once a write has failed."""
    loop = asyncio.get_running_loop()
    lines = [f"POST {case.path} HTTP/1.1", "Host: errata", f"Authorization: Bearer {web.key}", case.headers]
    head = "\r\n".join([*lines, "", ""])
    with socket.socket() as line:
        line.setblocking(False)
        await loop.sock_connect(line, ("127.0.0.1", web.port))

        async def send() -> None:
            with contextlib.suppress(OSError):
                for piece in (head.encode(), *case.pieces):
                    await loop.sock_sendall(line, piece)
                    await asyncio.sleep(case.pause_seconds)

        sending = asyncio.create_task(send())
        try:
            answer = await asyncio.wait_for(loop.sock_recv(line, 4096), PATIENCE_SECONDS)
        except OSError:
            answer = b""
        sending.cancel()
        await asyncio.wait([sending])
    return int(answer[9:12] or 0)
