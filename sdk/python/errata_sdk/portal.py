"""HTTP calls to the portal. No redirects and no proxies, so the key goes to one host only."""

import json
from collections.abc import Iterable
from contextlib import closing, suppress
from email.message import Message
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

_TIMEOUT_SECONDS = 15
_MAX_ANSWER_BYTES = 8_000_000


class PortalError(Exception):
    """The portal did not take the request. It is worth trying again."""

    def __init__(
        self, message: str, *, status: int | None = None, retry_after: str = "", connected: bool = True
    ) -> None:
        super().__init__(message)
        self.status = status
        # Whatever the request held, it would have met the same.
        self.is_outage = not connected or status in (401, 404, 429) or (status == 503 and bool(retry_after))
        self.retry_after_seconds = float(retry_after) if retry_after.isdecimal() else 0.0


class Portal:
    def __init__(self, url: str, key: str) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("Set ERRATA_URL, or pass url=, to the portal's http:// or https:// address.")
        if not (key and key.isascii() and key.isprintable()):
            raise ValueError("Set ERRATA_KEY, or pass key=, to a key from `errata key create --role ingest`.")
        self._connection_class = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        self._host = parts.hostname
        self._port = parts.port or self._connection_class.default_port
        self._base_path = parts.path.rstrip("/").removesuffix("/api/v1") + "/api/v1/"
        self._key = key

    def fetch(self, resource: str, etag: str | None) -> tuple[bytes, str | None] | None:
        """The body and its ETag, or None if it has not changed."""
        conditions = {"If-None-Match": etag} if etag else {}
        status, headers, body = self._call("GET", resource, None, conditions, expect=(200, 304))
        return (body, headers["ETag"]) if status == 200 else None

    def store(self, resource: str, records: Iterable[bytes]) -> None:
        """Returns only when the portal has stored or quarantined every record."""
        batch = b"[" + b",".join(records) + b"]"
        _, _, body = self._call(
            "POST", resource, batch, {"Content-Type": "application/json"}, expect=(200, 422)
        )
        try:
            json.loads(body)["accepted"]
        except (KeyError, TypeError, ValueError):
            raise PortalError(f"the answer to {resource} is not the portal's; check ERRATA_URL") from None

    def _call(
        self, method: str, resource: str, body: bytes | None, headers: dict[str, str], expect: tuple[int, ...]
    ) -> tuple[int, Message, bytes]:
        headers = {"Authorization": f"Bearer {self._key}", **headers}
        connected = False
        try:
            with closing(
                self._connection_class(self._host, self._port, timeout=_TIMEOUT_SECONDS)
            ) as connection:
                connection.connect()
                connected = True
                # A server may refuse a large body, and hang up, before it has all been sent.
                with suppress(BrokenPipeError, ConnectionResetError):
                    connection.request(method, self._base_path + resource, body, headers)
                response = connection.getresponse()
                answer = response.read(_MAX_ANSWER_BYTES)
        except (OSError, HTTPException) as error:
            trouble = "did not answer" if connected else "is unreachable"
            raise PortalError(f"the portal {trouble} ({error})", connected=connected) from error
        if response.status not in expect:
            hint = "; check ERRATA_KEY" if response.status in (401, 403) else ""
            raise PortalError(
                f"the portal answered {resource} with {response.status}{hint}",
                status=response.status,
                retry_after=response.headers.get("Retry-After", ""),
            )
        return response.status, response.headers, answer
