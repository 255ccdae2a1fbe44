"""A route is a path with its ids replaced and the application's prefix removed."""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import translate
from functools import lru_cache
from urllib.parse import unquote

from errors.base.core.mentions import PLACEHOLDER, Mentions

MAX_LENGTH = 200

_PATH = re.compile(r"(?:[a-zA-Z][a-zA-Z0-9+.-]{0,15}://[^/?#]*)?([^?#]*)")
_TEMPLATE = re.compile(r"[{<]|/:")
# A number, usr_204, three digits in a row, a long token, an address, or typed text.
_ID = re.compile(
    r"^\d+$|[_:-]\d+$|\d{3}|^(?=.*\d)[^-_.]{12,}$|^[0-9a-fA-F-]{32,}$|^\w+_(?=\w*\d)\w{6,}$|[@%\[ ]"
)


def path_of(endpoint: str) -> str:
    """Without any scheme, host, query or fragment."""
    parts = _PATH.match(endpoint)
    return parts[1] if parts else ""


def route_of(endpoint: str, *, prefix: str, reported: str = "") -> str:
    path = reported or _without_ids(path_of(endpoint)[: MAX_LENGTH * 2])
    return without_prefix(path, prefix)[:MAX_LENGTH]


@lru_cache(maxsize=4096)
def _without_ids(path: str) -> str:
    if "/" not in path:
        return path  # A Kafka topic or a task's name.
    return "/".join(["{id}" if _ID.search(segment) else segment for segment in path.split("/")])


def without_user(route: str, user_id: str, *, is_reported: bool) -> tuple[str, int | None]:
    """The route of this user's own log, and the first segment that had their id."""
    # In a template, a plain word is a part of the route, whoever is called so.
    if is_reported and user_id.isalpha() and _TEMPLATE.search(route):
        return route, None
    shared = Mentions(user_id).replace_in_route(route, own=True)[:MAX_LENGTH]
    pairs = enumerate(zip(route.split("/"), shared.split("/"), strict=False))
    return shared, next((index for index, (old, new) in pairs if old != new and new == PLACEHOLDER), None)


def without_prefix(path: str, prefix: str) -> str:
    if path == prefix or path.startswith(f"{prefix}/"):
        path = path[len(prefix) :] or path[:1]
    return path.rstrip("/") or path[:1]


class RouteList:
    """Patterns in which an asterisk matches anything, in any letter case."""

    def __init__(self, patterns: Iterable[str], *, prefix: str) -> None:
        self._prefix = prefix.casefold()
        self._pattern = "|".join([*(translate(each.casefold()) for each in patterns), "(?!)"])

    def holds(self, *, route: str, endpoint: str) -> bool:
        """By the route, or by the path as a server might read it, such as `/API/v1//x/../auth/login`."""
        path = path_of(endpoint)
        holds = _holds_remembered if len(path) <= MAX_LENGTH else _holds
        return holds(self._pattern, self._prefix, route, path)


def _holds(pattern: str, prefix: str, route: str, spelled: str) -> bool:
    path = posixpath.normpath("/" + unquote(spelled).lstrip("/")).casefold()
    matches = re.compile(pattern).match
    return bool(matches(route.casefold()) or matches(path) or matches(without_prefix(path, prefix)))


_holds_remembered = lru_cache(maxsize=4096)(_holds)
