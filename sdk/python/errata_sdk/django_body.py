"""Recovers a Django request's exact body, which Django itself discards when it parses an upload."""

from io import BytesIO
from typing import Any

from django.http import HttpRequest


class _Tee:
    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.chunks: list[bytes] = []

    def read(self, *size: int | None) -> bytes:
        self.chunks.append(self._stream.read(*size))
        return self.chunks[-1]

    def readline(self, *size: int | None) -> bytes:
        self.chunks.append(self._stream.readline(*size))
        return self.chunks[-1]

    def close(self) -> None:
        self._stream.close()


class BodyTap:
    def __init__(self, request: HttpRequest, max_bytes: int) -> None:
        self._request: Any = request
        self._max_bytes = max_bytes
        self._tee: _Tee | None = None
        declared = str(request.META.get("CONTENT_LENGTH") or 0)
        self._length = int(declared) if declared.isdecimal() and len(declared) < 20 else max_bytes + 1
        # Under ASGI the body is already in a file that can be read again.
        self._in_file = hasattr(request, "scope")
        if not self._in_file and 0 < self._length <= max_bytes:
            self._tee = _Tee(self._request._stream)
            vars(request)["_stream"] = self._tee

    def size_hint(self) -> int:
        """The most that `whole` may have to read."""
        return self._max_bytes if "HTTP_TRANSFER_ENCODING" in self._request.META else self._length

    def whole(self) -> bytes | None:
        """The exact body, or None. What the application has not read yet stays there for it."""
        if self._length > self._max_bytes:
            return None
        try:
            body = self._read()
        except (OSError, ValueError):
            return None
        if "CONTENT_LENGTH" in self._request.META and self._length:
            return body if len(body) == self._length else None
        # Under WSGI, Django reads a chunked request as empty.
        if not self._in_file and "HTTP_TRANSFER_ENCODING" in self._request.META:
            return None
        return body if len(body) <= self._max_bytes else None

    def _read(self) -> bytes:
        request = self._request
        if hasattr(request, "_body"):
            return bytes(request._body)
        if self._in_file:
            position = request._stream.tell()
            request._stream.seek(0)
            body: bytes = request._stream.read(self._max_bytes + 1)
            request._stream.seek(position)
            return body
        if self._tee is None:
            return b""
        if request._stream is self._tee:
            request._stream = BytesIO(self._tee.read())
        return b"".join(self._tee.chunks)
