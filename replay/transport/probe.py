"""Checks that a target is up, without replaying anything."""

import time
from contextlib import closing

from yarl import URL

from replay.transport.connections import Connections
from replay.transport.destination import clean_endpoint
from replay.transport.exceptions import gettext_noop
from replay.transport.http import HttpSender
from replay.transport.outcomes import Health, failure_kind
from replay.transport.preparing import Prepared
from replay.transport.target import HttpTarget

# Stored in English, and translated when shown.
_DETAILS = {
    "bad_answer": gettext_noop("The answer was not HTTP."),
    "client_certificate": gettext_noop("The server wants a client certificate, or does not accept this one."),
    "connect_timeout": gettext_noop("No connection was made in time."),
    "connection_lost": gettext_noop("The connection closed before an answer came."),
    "dns": gettext_noop("The host name was not found."),
    "refused": gettext_noop("The connection was refused: nothing listens on that port."),
    "timeout": gettext_noop("The health path did not answer in time."),
    "tls": gettext_noop(
        "The TLS handshake failed: the certificate is not trusted, or the port does not speak HTTPS."
    ),
}
_UNREACHABLE = gettext_noop("The host could not be reached.")


async def probe(target: HttpTarget) -> Health:
    """A 2xx to a GET of the health path, or without one, a connection. Takes at most the target's timeout."""
    return await (_get_health_path(target) if target.health_path else _connect(target))


async def _get_health_path(target: HttpTarget) -> Health:
    url = URL(target.base_url + clean_endpoint(target.health_path), encoded=True)
    async with HttpSender(target) as sender:
        result = await sender.exchange(Prepared("GET", url, dict(target.credentials.headers), b""))
    ok = 200 <= (result.status or 0) < 300
    return Health(
        ok=ok,
        detail=f"The health path answered {result.status}."
        if result.status
        else _DETAILS.get(result.kind, _UNREACHABLE),
        kind="" if ok else result.kind,
        status=result.status,
        duration_seconds=result.duration_seconds,
    )


async def _connect(target: HttpTarget) -> Health:
    started = time.monotonic()
    try:
        with closing(Connections(target.base_url, target.tls)) as connections:
            connection = await connections.connect(target.timeout_seconds)
    except OSError as error:
        kind = failure_kind(error)
        detail = _DETAILS.get(kind, _UNREACHABLE)
    else:
        connection.close()
        kind, detail = "", gettext_noop("Connected. Set a health path to check the service itself.")
    return Health(ok=not kind, detail=detail, kind=kind, duration_seconds=time.monotonic() - started)
