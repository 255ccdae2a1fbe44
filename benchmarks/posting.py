"""Sends each of a list of bodies once, at little cost to the cores that it shares with the server."""

import asyncio
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import urlsplit

_length = re.compile(rb"(?i)\r\ncontent-length: (\d+)").search


def post_each(url: str, headers: Mapping[str, str], bodies: Iterable[bytes], *, connections: int) -> None:
    """Raises unless every answer is 200."""
    address = urlsplit(url)
    fields = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    head = f"POST {address.path} HTTP/1.1\r\nHost: {address.netloc}\r\n{fields}".encode()

    async def send(waiting: Iterator[bytes]) -> None:
        writer = None
        for body in waiting:
            if writer is None:
                reader, writer = await asyncio.open_connection(address.hostname, address.port)
            writer.write(b"%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body))
            answer = await reader.readuntil(b"\r\n\r\n")
            text = await reader.readexactly(int(found[1]) if (found := _length(answer)) else 0)
            if not answer.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(f"A request failed: {answer + text!r}")
            if b"connection: close" in answer.lower():
                writer.close()
                writer = None
        if writer:
            writer.close()

    async def send_all() -> None:
        waiting = iter(bodies)
        await asyncio.gather(*(send(waiting) for _ in range(connections)))

    asyncio.run(send_all())
