"""A route is a path with its ids replaced and the application's prefix removed."""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from urllib.parse import unquote

MAX_LENGTH = 200

_PATH = re.compile(r"(?:[a-zA-Z][a-zA-Z0-9+.-]{0,15}://[^/?#]*)?([^?#]*)")
# A number, usr_204, three digits in a row, a long token, an address, or typed text.
_ID = re.compile(
    r"^\d+$|[_:-]\d+$|\d{3}|^(?=.*\d)[^-_.]{12,}$|^[0-9a-fA-F-]{32,}$|^\w+_(?=\w*\d)\w{6,}$|[@%\[ ]"
)


def path_of(endpoint: str) -> str:
    """Without any scheme, host, query or fragment."""
    parts = _PATH.match(endpoint)
    return parts[1] if parts else ""


def route_of(endpoint: str, *, prefix: str, reported: str = "") -> str:
    path = (reported or path_of(endpoint))[: MAX_LENGTH * 2]
    if not reported and "/" in path:
        path = "/".join(["{id}" if _ID.search(segment) else segment for segment in path.split("/")])
    return without_prefix(path, prefix)[:MAX_LENGTH]


def without_prefix(path: str, prefix: str) -> str:
    if path == prefix or path.startswith(f"{prefix}/"):
        path = path[len(prefix) :] or path[:1]
    return path.rstrip("/") or path[:1]


def is_listed(patterns: Iterable[str], *, route: str, endpoint: str, prefix: str) -> bool:
    """Whether the route matches, or the path as a server might read it. `/API/v1//x/../auth/login` does."""
    resolved = posixpath.normpath("/" + unquote(path_of(endpoint)).lstrip("/")).casefold()
    candidates = (route.casefold(), resolved, without_prefix(resolved, prefix.casefold()))
    return any(fnmatchcase(path, pattern.casefold()) for pattern in patterns for path in candidates)
