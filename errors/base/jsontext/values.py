"""Members, texts and leaves of a document."""

import json
from collections.abc import Iterator

import msgspec

from errors.base.jsontext.tokens import REFUSED, MalformedJson, skip_space, tokens

Leaf = tuple[tuple[str, ...], str]

_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_string = msgspec.json.Decoder(str).decode
_strings = msgspec.json.Decoder(list[str]).decode
_tolerant_string = json.JSONDecoder(strict=False).decode
_tree = msgspec.json.Decoder(float_hook=str).decode


def members(data: bytes) -> dict[str, bytes]:
    """The exact bytes of each member of one object. Of two members with one name, the last wins."""
    try:
        return {name: bytes(value) for name, value in _members(data).items()}
    except REFUSED:
        return _tolerant_members(data)


def _tolerant_members(data: bytes) -> dict[str, bytes]:
    if not data.startswith(b"{", first := skip_space(data, 0)):
        raise MalformedJson(first, "an object")
    found = {}
    name, depth, value_start = "", 0, 0
    for kind, start, end in tokens(data):
        if depth == 1 and kind == "key":
            name = text(data[start:end])
            continue
        if depth == 1:
            value_start = start
        depth += (kind == "open") - (kind == "close")
        if depth == 1 and start != first:
            found[name] = data[value_start:end]
    return found


def text(raw: bytes) -> str:
    """A value as text: a string's content with lone surrogates kept, "" for null, else its spelling."""
    if raw[:1] != b'"':
        return "" if raw == b"null" else raw.decode(errors="replace")
    try:
        return _string(raw)
    except REFUSED:
        pass
    try:
        return str(_tolerant_string(raw.decode(errors="replace")))
    except json.JSONDecodeError:
        raise MalformedJson(0, "a string") from None


def texts(values: list[bytes]) -> list[str]:
    """`text` of each."""
    try:
        return _strings(b"[%b]" % b",".join(values))
    except REFUSED:
        return [text(raw) for raw in values]


def leaves(data: bytes) -> Iterator[Leaf]:
    """Each scalar as `text` gives it, with the names that lead to it. Array indexes are left out."""
    try:
        pending: list[tuple[tuple[str, ...], object]] = [((), _tree(data))]
    except REFUSED:
        yield from _tolerant_leaves(data)
        return
    while pending:
        path, value = pending.pop()
        if isinstance(value, str):
            yield path, value
        elif isinstance(value, dict):
            pending += [((*path, name), item) for name, item in reversed(value.items())]
        elif isinstance(value, list):
            pending += [(path, item) for item in reversed(value)]
        else:
            yield path, "" if value is None else str(value).lower()


def _tolerant_leaves(data: bytes) -> Iterator[Leaf]:
    path: list[str] = []
    for kind, start, end in tokens(data):
        if kind == "scalar":
            yield tuple(path), text(data[start:end])
        elif kind == "key":
            path[-1] = text(data[start:end])
        elif data[start:end] == b"{":
            path.append("")
        elif data[start:end] == b"}":
            path.pop()
