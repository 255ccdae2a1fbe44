"""Reads an event. SDKs differ and users add anything, so a member of the wrong type counts as absent."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from errors.base.jsontext import MalformedJson, members, text
from errors.ingest.lines.exceptions import LED_TO, PYTHON_HEAD, decode
from errors.ingest.records import record_members
from errors.logs.traces.python import CLASS_FILES, LIBRARY_MARK

FILTERED = "[Filtered]"

_placeholders = re.compile(r"%%|%[-+ #0-9.]*+[sdrfix]").sub


class Event:
    def __init__(self, raw: bytes) -> None:
        """Raises Refused."""
        self.members = record_members(raw)
        self._decoded: dict[str, Any] = {}
        self.tags = self.pairs("tags")
        listed = self.at("exception", "values") or self.at("exception")
        # Causes come first.
        self.exceptions = [each for each in as_list(listed) if isinstance(each, dict)]
        # Of the exception that was raised last, or else of the thread that sent the event. Innermost last.
        last = self.exceptions[-1] if self.exceptions else {}
        self._stack = _frames_of(last) or self._thread_stack(last.get("thread_id"))

    def _thread_stack(self, thread_id: Any) -> list[Any]:
        listed = as_list(self.at("threads", "values") or self.at("threads"))
        threads = [each for each in listed if _frames_of(each)]
        named = [each for each in threads if thread_id is not None and each.get("id") == thread_id]
        marked = [each for mark in ("crashed", "current") for each in threads if each.get(mark) is True]
        return _frames_of([*named, *marked, *threads, {"stacktrace": self.at("stacktrace")}][0])

    def at(self, name: str, *path: str) -> Any:
        if name not in self.members:
            return None
        if name not in self._decoded:
            self._decoded[name], _ = decode(self.members[name].decode(errors="replace"))
        return _at(self._decoded[name], *path)

    def text(self, *path: str) -> str:
        return as_text(self.at(*path))

    def pairs(self, *path: str) -> dict[str, str]:
        """Tags, headers and queries come as an object or as a list of pairs."""
        found = self.at(*path)
        pairs = (
            found.items() if isinstance(found, dict) else [p for p in as_list(found) if len(as_list(p)) == 2]
        )
        return {as_text(name): as_text(value) for name, value in pairs if as_text(value)}

    @property
    def id(self) -> str:
        return self.text("event_id") or self.text("envelope", "event_id")

    @property
    def user_id(self) -> str:
        return self.text("user", "id") or self.text("user", "username") or self.text("user", "email")

    @property
    def frames(self) -> list[dict[str, Any]]:
        return [frame for frame in self._stack if isinstance(frame, dict)]

    @property
    def message_template(self) -> str:
        entries = (self.at(name) for name in ("logentry", "message"))
        return next((as_text(_at(each, "message")) for each in entries if _at(each, "params")), "")

    @property
    def exception_class(self) -> str:
        return _class_name(self.exceptions[-1]) if self.exceptions else ""

    @property
    def message(self) -> str:
        logged = (
            self.text("logentry", "formatted")
            or _formatted(self.text("logentry", "message"), as_list(self.at("logentry", "params")))
            or self.text("message")
            or self.text("message", "formatted")
            or self.text("message", "message")
        )
        raised = as_text(self.exceptions[-1].get("value")) if self.exceptions else ""
        if not (logged or raised or self.exception_class) and self.frames:
            return _place(self.frames[-1])
        return f"{logged}: {raised}" if logged and raised and raised not in logged else logged or raised

    @property
    def stack_trace(self) -> str:
        """In Python's layout, whatever the language. Local variables are left out."""
        parts = []
        stacks = [*map(_frames_of, self.exceptions[:-1]), self._stack]
        for exception, stack in zip(self.exceptions or [{}], stacks, strict=True):
            frames = [_frame(frame) for frame in stack]
            if frames or len(self.exceptions) > 1:
                ending = ": ".join(filter(None, (_class_name(exception), as_text(exception.get("value")))))
                parts.append("\n".join([PYTHON_HEAD, *frames, ending]).rstrip("\n"))
        return LED_TO.join(parts)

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


def as_text(value: Any) -> str:
    return value if isinstance(value, str) and value != FILTERED else ""


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _frames_of(holder: Any) -> list[Any]:
    return as_list(_at(holder, "stacktrace", "frames"))


def _formatted(template: str, parameters: list[Any]) -> str:
    """Python's SDK 1.x leaves the formatting to the server."""
    left = iter(parameters)

    def filled(placeholder: re.Match[str]) -> str:
        return "%" if placeholder[0] == "%%" else str(next(left, placeholder[0]))

    return _placeholders(filled, template) if parameters else template


def _place(frame: dict[str, Any]) -> str:
    names = (as_text(frame.get("function")), as_text(frame.get("filename") or frame.get("module")))
    return " in ".join(filter(None, names)) or "?"


def _class_name(exception: dict[str, Any]) -> str:
    module, name = as_text(exception.get("module")), as_text(exception.get("type"))
    return f"{module}.{name}" if name and module not in ("", "builtins", "__main__") else name


def _frame(frame: Any) -> str:
    if not isinstance(frame, dict):
        return "  ?"
    place = as_text(frame.get("filename") or frame.get("abs_path") or frame.get("module")) or "?"
    line, function = as_text(frame.get("lineno")) or "?", as_text(frame.get("function")) or "?"
    code = as_text(frame.get("context_line")).strip()
    if place.endswith(CLASS_FILES) and (module := as_text(frame.get("module"))):
        function = f"{module}.{function}"
    mark = LIBRARY_MARK if frame.get("in_app") is False else ""
    return f'  File "{place}", line {line}, in {function}{mark}' + (f"\n    {code}" if code else "")
