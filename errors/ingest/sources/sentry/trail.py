"""An event's breadcrumbs and source context. As members of a log's `extra`, they are masked and erased."""

from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from errors.base.core.text import clean
from errors.base.core.times import parse_time
from errors.base.jsontext import MalformedJson, leaves, members, split_records
from errors.base.masking import Masker, Report
from errors.ingest.lines.exceptions import decode
from errors.ingest.records import json_object, json_string
from errors.ingest.sources.sentry.events import Event, as_list, as_text

MAX_BREADCRUMBS = 100
MAX_SOURCES = 10
# A page shows this much of a breadcrumb's text or of a line, which in minified code is the whole file.
SHOWN_LENGTH = 500
MAX_SHOWN_LINES = 15
MAX_SHOWN_BYTES = 1024**2
_TONES = {"warning": "warn", "error": "bad", "fatal": "bad", "critical": "bad"}


class Breadcrumb(NamedTuple):
    at: datetime | None
    category: str
    level: str
    tone: str
    message: str
    data: str


class SourceLine(NamedTuple):
    number: int | None
    text: str
    failed: bool


class Source(NamedTuple):
    file: str
    function: str
    line: int | None
    lines: list[SourceLine]


class Trail(NamedTuple):
    # Newest and innermost first.
    breadcrumbs: list[Breadcrumb]
    sources: list[Source]
    # `extra` without them.
    rest: bytes


def trail_members(event: Event, masker: Masker, *, room: int) -> dict[str, bytes]:
    """The innermost sources and the newest breadcrumbs that fit into `room` bytes."""
    listed = event.members.get("breadcrumbs", b"")
    listed = members(listed).get("values", b"") if listed.startswith(b"{") else listed
    breadcrumbs = split_records(listed, limit=len(listed)) if listed.startswith(b"[") else []
    kept = {}
    if sources := _last_within(_sources(event)[-MAX_SOURCES:], room // 2):
        # On its own first: code such as `password: str` names no secret that the message could quote.
        kept["source_context"] = masker.mask(Report(extra=sources)).extra
        room -= len(kept["source_context"])
    if newest := _last_within(breadcrumbs[-MAX_BREADCRUMBS:], room):
        kept["breadcrumbs"] = newest
    return kept


def _sources(event: Event) -> list[bytes]:
    """Of the frames that are no library's, or else of the innermost one. Lines are joined to be masked."""
    frames = [frame for frame in event.frames if as_text(frame.get("context_line"))]
    return [
        json_object(
            {
                "file": json_string(as_text(frame.get("filename") or frame.get("abs_path"))),
                "function": json_string(as_text(frame.get("function"))),
                "line": json_string(as_text(frame.get("lineno"))),
                "before": json_string("\n".join(map(as_text, as_list(frame.get("pre_context"))))),
                "code": json_string(frame["context_line"]),
                "after": json_string("\n".join(map(as_text, as_list(frame.get("post_context"))))),
            }
        )
        for frame in [frame for frame in frames if frame.get("in_app") is not False][-MAX_SOURCES:]
        or frames[-1:]
    ]


def _last_within(items: list[bytes], room: int) -> bytes:
    kept = []
    for item in reversed(items):
        if item.startswith(b"{") and len(item) < room:
            kept.append(item)
            room -= len(item) + 1
    return b"[%b]" % b",".join(kept[::-1]) if kept else b""


def trail_in(extra: str) -> Trail:
    """Any sender may use these names, so a member that is no list of objects stays with the rest."""
    rest = extra.encode()
    if b'"breadcrumbs"' in rest or b'"source_context"' in rest:
        with suppress(MalformedJson):
            found = members(rest)
            breadcrumbs = map(_breadcrumb, _taken(found, "breadcrumbs", MAX_BREADCRUMBS, "timestamp"))
            sources = map(_source, _taken(found, "source_context", MAX_SOURCES, "code"))
            return Trail(list(breadcrumbs), list(sources), json_object(found))
    return Trail([], [], rest)


def _taken(found: dict[str, bytes], name: str, most: int, required: str) -> list[bytes]:
    raw = found.get(name, b"")
    items = split_records(raw, limit=len(raw)) if raw.startswith(b"[") and len(raw) <= MAX_SHOWN_BYTES else []
    if len(items) > most or not all(item.startswith(b"{") for item in items):
        return []
    if not any(required in members(item) or "message" in members(item) for item in items):
        return []
    del found[name]
    return items[::-1]


def _breadcrumb(raw: bytes) -> Breadcrumb:
    crumb, at = decode(raw.decode())[0], None
    with suppress(ValueError):
        at = parse_time(as_text(crumb.get("timestamp")))
    pairs = (f"{'.'.join(path)}: {value}" for path, value in leaves(members(raw).get("data", b"{}")) if value)
    level = _shown(crumb.get("level"))
    category = _shown(crumb.get("category") or crumb.get("type"))
    data = _shown(", ".join(pairs))
    return Breadcrumb(at, category, level, _TONES.get(level, ""), _shown(crumb.get("message")), data)


def _source(raw: bytes) -> Source:
    source = decode(raw.decode())[0]
    spelled = as_text(source.get("line"))
    line = int(spelled) if spelled.isdecimal() and len(spelled) < 10 else None
    before, after = (
        text.split("\n") if (text := as_text(source.get(n))) else [] for n in ("before", "after")
    )
    before = before[-MAX_SHOWN_LINES:]
    lines = [
        SourceLine(line and line + offset, _shown(text), offset == 0)
        for offset, text in enumerate([*before, source.get("code"), *after[:MAX_SHOWN_LINES]], -len(before))
    ]
    return Source(_shown(source.get("file")), _shown(source.get("function")), line, lines)


def _shown(value: Any) -> str:
    return clean(as_text(value), SHOWN_LENGTH)
