"""Stable names for the ways connecting fails."""

import errno
import re
import socket
import ssl

_CERTIFICATE_ALERT = re.compile(r"ALERT_(\w*CERTIFICATE|UNKNOWN_CA)")


def refuses_certificate(error: BaseException | None) -> bool:
    """In TLS 1.3 this alert comes after the request was written. The server has read none of it."""
    return isinstance(error, ssl.SSLError) and bool(
        _CERTIFICATE_ALERT.search(getattr(error, "reason", "") or "")
    )


def failure_kind(error: OSError) -> str:
    if refuses_certificate(error):
        return "client_certificate"
    if isinstance(error, TimeoutError):
        return "connect_timeout"
    if isinstance(error, socket.gaierror):
        return "dns"
    if isinstance(error, ssl.SSLError):
        return "tls"
    return "refused" if error.errno == errno.ECONNREFUSED else "unreachable"
