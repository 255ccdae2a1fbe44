"""Logged data picks a path and query below the base URL, and nothing else."""

import re
import string
import unicodedata
from collections.abc import Iterable
from fnmatch import fnmatchcase
from urllib.parse import quote, unquote

from yarl import URL

from replay.transport.exceptions import InvalidSettingError, RefusedError, gettext_noop

MAX_ENDPOINT_LENGTH = 16_384
MAX_ENCODING_DEPTH = 4

_ORIGIN = re.compile(r"https?://[^/?#\\]*", re.IGNORECASE | re.ASCII)
_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*\.?|[0-9a-f:.]*:[0-9a-f:.]*")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# Servlet containers drop ";parameters", Windows drops trailing spaces, and a proxy that decodes the path
# turns an encoded "?" or "#" into its end.
_DOT_SEGMENT = re.compile(r"[/\\]\.\.? *(?:[/\\;?#]|$)")


def clean_base_url(text: str) -> str:
    """The base URL, encoded and without a trailing slash. Raises InvalidSettingError."""
    text = text.strip()
    origin = _ORIGIN.match(text)
    if origin is None:
        raise InvalidSettingError("base_url", gettext_noop("The base URL starts with http:// or https://."))
    if "@" in origin.group():
        raise InvalidSettingError(
            "base_url", gettext_noop("Put credentials in the target's auth, not in the base URL.")
        )
    if "?" in text or "#" in text:
        raise InvalidSettingError("base_url", gettext_noop("The base URL cannot have a query or a fragment."))
    try:
        path = clean_endpoint(text)
    except RefusedError:
        raise InvalidSettingError(
            "base_url",
            gettext_noop("The base URL needs a plain path: no '..', '//', backslash or control character."),
        ) from None
    try:
        url = URL(origin.group())
        # The resolver encodes the name this way, which fails on a label that is too long.
        valid = url.port != 0 and _HOST.fullmatch((url.raw_host or "").encode("idna").decode())
    except ValueError:
        valid = False
    if not valid:
        raise InvalidSettingError("base_url", gettext_noop("The base URL needs a valid host name and port."))
    return str(url) + path.rstrip("/")


def clean_endpoint(endpoint: str) -> str:
    """The path and query to send. Only spaces and non-ASCII get encoded. Raises RefusedError."""
    if len(endpoint) > MAX_ENDPOINT_LENGTH:
        raise RefusedError("too_long")
    if _CONTROL.search(endpoint):
        raise RefusedError("control_character")
    # No server receives a fragment, so a logged "#" is most likely a decoded %23. Cutting there would
    # turn DELETE /tags/c# into DELETE /tags/c.
    if "#" in endpoint:
        raise RefusedError("fragment")
    path, _, query = endpoint.partition("?")
    if "\\" in path:
        raise RefusedError("backslash")
    if origin := _ORIGIN.match(path):
        path = path[origin.end() :] or "/"
    if not path.startswith("/") or path.startswith("//"):
        raise RefusedError("not_a_path")
    _check_every_decoding(path)
    return quote(f"{path}?{query}" if query else path, safe=string.punctuation)


def check_allowed(cleaned: str, globs: Iterable[str]) -> None:
    """Raises RefusedError unless the path of a cleaned endpoint matches one of the globs."""
    path = _readable(cleaned.partition("?")[0])
    if not any(fnmatchcase(path, _readable(glob)) for glob in globs):
        raise RefusedError("path_not_allowed")


def is_listed(endpoint: str, globs: Iterable[str]) -> bool:
    """False too for an endpoint that could not be sent."""
    try:
        check_allowed(clean_endpoint(endpoint), globs)
    except RefusedError:
        return False
    return True


def _readable(path: str) -> str:
    if "%" not in path:
        return path
    # An encoded slash stays encoded: most routers do not see /public%2Fx as being inside /public/.
    return "/".join(unquote(segment).replace("/", "%2F") for segment in path.split("/"))


def _check_every_decoding(path: str) -> None:
    # Each proxy on the way may decode once more, and some servers fold full-width dots and slashes.
    for _ in range(MAX_ENCODING_DEPTH):
        if _DOT_SEGMENT.search(path):
            raise RefusedError("dot_segment")
        if _CONTROL.search(path):
            raise RefusedError("control_character")
        decoded = unicodedata.normalize("NFKC", unquote(path))
        if decoded == path:
            return
        path = decoded
    raise RefusedError("nested_encoding")
