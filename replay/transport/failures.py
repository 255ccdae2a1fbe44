"""Stable names for the ways a connection fails."""

import errno
import socket
import ssl

import aiohttp

from replay.transport.gate import TooLateError


def failure_kind(error: Exception, *, sent: bool) -> str:
    if sent:
        if isinstance(error, TimeoutError):
            return "timeout"
        return "bad_answer" if isinstance(error, aiohttp.ClientResponseError) else "connection_lost"
    if isinstance(error, TooLateError):
        return "too_late"
    if isinstance(error, TimeoutError):
        return "connect_timeout"
    if isinstance(error, aiohttp.ClientConnectorDNSError | socket.gaierror):
        return "dns"
    if isinstance(error, aiohttp.ClientSSLError | ssl.SSLError):
        return "tls"
    if isinstance(error, OSError) and error.errno == errno.ECONNREFUSED:
        return "refused"
    return "unreachable"
