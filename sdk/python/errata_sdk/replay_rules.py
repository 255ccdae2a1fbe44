"""The application's rules for replay, as the portal publishes them beside the mappings."""

import posixpath
import re
from collections.abc import Mapping
from fnmatch import translate
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from errata_sdk.headers import lower_case


class ReplayRules:
    def __init__(self, published: Mapping[str, Any]) -> None:
        self.tenant_headers = lower_case(published["tenant_headers"])
        self._prefix = published["path_prefix"].rstrip("/").casefold()
        patterns = [translate(pattern.casefold()) for pattern in published["never_routes"]]
        self._matches = re.compile("|".join([*patterns, "(?!)"])).match
        self.is_never_replayed = lru_cache(maxsize=512)(self._is_never_replayed)

    def _is_never_replayed(self, route_or_path: str) -> bool:
        """Reads a path as a server might, such as `/API/v1//x/../auth/login`."""
        path = route_or_path
        if "%" in path or "/." in path or "//" in path:
            path = posixpath.normpath("/" + unquote(path).lstrip("/"))
        path = path.rstrip("/").casefold() or "/"
        if self._matches(path):
            return True
        return path.startswith(f"{self._prefix}/") and bool(self._matches(path[len(self._prefix) :]))
