"""Undoes a request's Content-Encoding, never producing more than the limit."""

import gzip
import io
import sys
import zlib
from collections.abc import Callable

import brotli

from errors.base.core.problems import Invalid, TooLarge, UnsupportedEncoding

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def _gzip(data: bytes, most: int) -> bytes:
    return gzip.GzipFile(fileobj=io.BytesIO(data)).read(most)


def _zstd(data: bytes, most: int) -> bytes:
    return zstd.ZstdFile(io.BytesIO(data)).read(most)


def _deflate(data: bytes, most: int) -> bytes:
    stream = zlib.decompressobj()
    plain = stream.decompress(data, most)
    if len(plain) < most and (not stream.eof or stream.unused_data):
        raise EOFError
    return plain


def _brotli(data: bytes, most: int) -> bytes:
    stream = brotli.Decompressor()
    plain: bytes = stream.process(data, output_buffer_limit=most)
    if len(plain) < most and not stream.is_finished():
        raise EOFError
    return plain


DECODERS: dict[str, Callable[[bytes, int], bytes]] = {
    "gzip": _gzip,
    "deflate": _deflate,
    "zstd": _zstd,
    "br": _brotli,
}


def inflate(data: bytes, encoding: str, *, limit: int) -> bytes:
    encoding = encoding.strip().lower().removeprefix("x-")
    if encoding in ("", "identity"):
        return data
    if encoding not in DECODERS:
        raise UnsupportedEncoding(f"Content-Encoding must be one of {', '.join(DECODERS)}.")
    try:
        plain = DECODERS[encoding](data, limit + 1)
    except (OSError, EOFError, zlib.error, zstd.ZstdError, brotli.error) as error:
        raise Invalid(f"The body is not complete, valid {encoding} data.") from error
    if len(plain) > limit:
        raise TooLarge(f"The request is larger than {limit // 1024**2} MB once inflated.")
    return plain
