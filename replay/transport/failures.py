"""Stable names for the ways connecting fails."""

import errno
import socket
import ssl


def failure_kind(error: OSError) -> str:
    if isinstance(error, TimeoutError):
        return "connect_timeout"
    if isinstance(error, socket.gaierror):
        return "dns"
    if isinstance(error, ssl.SSLError):
        return "tls"
    return "refused" if error.errno == errno.ECONNREFUSED else "unreachable"
