"""The digest of a body that is equal for every try of one request."""

import gzip
import hashlib
import io
import re
import zlib

_MAX_INFLATED_BYTES = 10 * 2**20
_MAX_QUICK_BYTES = 256_000
_BOUNDARY = re.compile(r'boundary=(?:"([^"]+)"|([^\s;]+))', re.IGNORECASE)


def body_sha256(body: bytes, content_type: str, content_encoding: str) -> str:
    """Leaves out what a client makes anew for each try: a gzip header's time and a multipart boundary."""
    if content_encoding:
        body = inflated(body, content_encoding)
    if "=" in content_type and (boundary := _BOUNDARY.search(content_type)):
        body = body.replace(b"--" + (boundary[1] or boundary[2]).encode(errors="replace"), b"--")
    return hashlib.sha256(body).hexdigest()


def is_slow_to_digest(length: int, content_encoding: str | None) -> bool:
    """Whether the digest should be made away from an event loop."""
    return length > _MAX_QUICK_BYTES or bool(content_encoding)


def inflated(body: bytes, encoding: str) -> bytes:
    """The bytes as they came, if they cannot be inflated."""
    encoding = encoding.strip().lower()
    try:
        if encoding in ("gzip", "x-gzip"):
            plain = gzip.GzipFile(fileobj=io.BytesIO(body)).read(_MAX_INFLATED_BYTES + 1)
        elif encoding == "deflate":
            stream = zlib.decompressobj()
            plain = stream.decompress(body, _MAX_INFLATED_BYTES + 1)
            if not stream.eof or stream.unused_data:
                return body
        else:
            return body
    except (OSError, EOFError, zlib.error):
        return body
    return plain if len(plain) <= _MAX_INFLATED_BYTES else body
