"""Reads an event. SDKs differ and users add anything, so a member of the wrong type counts as absent."""

import json
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from errors.base.jsontext import MalformedJson, members, text
from errors.ingest.records import record_members

FILTERED = "[Filtered]"

# Numbers stay as they were spelled.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False).raw_decode


class Event:
    def __init__(self, raw: bytes) -> None:
        """Raises Refused."""
        self.members = record_members(raw)
        self._decoded: dict[str, Any] = {}
        self.tags = self.pairs("tags")
        listed = self.at("exception", "values") or self.at("exception")
        # Causes come first.
        self.exceptions = [each for each in _list(listed) if isinstance(each, dict)]

    def at(self, name: str, *path: str) -> Any:
        if name not in self.members:
            return None
        if name not in self._decoded:
            self._decoded[name], _ = _decode(self.members[name].decode(errors="replace"))
        return _at(self._decoded[name], *path)

    def text(self, *path: str) -> str:
        return _text(self.at(*path))

    def pairs(self, *path: str) -> dict[str, str]:
        """Tags, headers and queries come as an object or as a list of pairs."""
        found = self.at(*path)
        pairs = found.items() if isinstance(found, dict) else [p for p in _list(found) if len(_list(p)) == 2]
        return {_text(name): _text(value) for name, value in pairs if _text(value)}

    @property
    def exception_class(self) -> str:
        return _class_name(self.exceptions[-1]) if self.exceptions else ""

    @property
    def message(self) -> str:
        logged = (
            self.text("logentry", "formatted")
            or self.text("logentry", "message")
            or self.text("message")
            or self.text("message", "formatted")
            or self.text("message", "message")
        )
        raised = _text(self.exceptions[-1].get("value")) if self.exceptions else ""
        return f"{logged}: {raised}" if logged and raised and raised not in logged else logged or raised

    @property
    def stack_trace(self) -> str:
        """In Python's layout, whatever the language. Local variables are left out."""
        parts = []
        for exception in self.exceptions:
            frames = [_frame(frame) for frame in _list(_at(exception, "stacktrace", "frames"))]
            if frames or len(self.exceptions) > 1:
                ending = ": ".join(filter(None, (_class_name(exception), _text(exception.get("value")))))
                parts.append("\n".join(["Traceback (most recent call last):", *frames, ending]))
        return "\n\nThat led to:\n\n".join(parts)

    @property
    def query(self) -> str:
        spelled = self.text("request", "query_string").removeprefix("?")
        return spelled or urlencode(self.pairs("request", "query_string"), errors="replace")

    @property
    def body(self) -> bytes | None:
        """An SDK sends "" for a body that it has left out."""
        with suppress(MalformedJson):
            data = members(self.members.get("request", b"{}")).get("data", b"null")
            return text(data).encode(errors="surrogatepass") or None
        return None


def _at(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _text(value: Any) -> str:
    return value if isinstance(value, str) and value != FILTERED else ""


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _class_name(exception: dict[str, Any]) -> str:
    module, name = _text(exception.get("module")), _text(exception.get("type"))
    return f"{module}.{name}" if name and module not in ("", "builtins", "__main__") else name


def _frame(frame: Any) -> str:
    if not isinstance(frame, dict):
        return "  ?"
    place = _text(frame.get("filename") or frame.get("abs_path") or frame.get("module")) or "?"
    line, function = _text(frame.get("lineno")) or "?", _text(frame.get("function")) or "?"
    code = _text(frame.get("context_line")).strip()
    return f'  File "{place}", line {line}, in {function}' + (f"\n    {code}" if code else "")
