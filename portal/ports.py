"""Refuses a busy port with one line. Granian would share it with another Granian without a word."""

import socket

from portal.env import StartupError


def require_free_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, OverflowError) as error:
        cause = str(error).partition(" (")[0].rpartition("] ")[2]
        raise StartupError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port."
        ) from error
