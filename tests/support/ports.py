"""Ports for servers that bind them later, or again after a restart."""

import socket
from contextlib import suppress
from functools import cache
from itertools import cycle

# Below the ports that the kernel gives to connections, one of which could take a port meanwhile.
FIRST, LAST, BLOCK = 20_000, 32_000, 400


@cache
def _own_block():
    """Holding a block's first port keeps other processes of the tests out of the rest."""
    for first in range(FIRST, LAST, BLOCK):
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", first)), cycle(range(first + 1, first + BLOCK))
    raise RuntimeError(f"Every block of ports from {FIRST} to {LAST} is taken.")


def free_port():
    _, ports = _own_block()
    for _ in range(BLOCK):
        port = next(ports)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise RuntimeError("Every port of this process's block is in use.")
