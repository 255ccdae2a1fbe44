"""Cutting a request body into records, without losing a byte of a broken one."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from types import GenericAlias

import msgspec

from errors.base.jsontext.tokens import (
    REFUSED,
    WHITESPACE,
    MalformedJson,
    is_strict,
    skip_space,
    value_end,
)

_BOM = b"\xef\xbb\xbf"
# Listing an array costs some 60 bytes an item, so a longer one is first checked against the limit.
_CHEAP_TO_LIST = 250_000
# Far past any nesting limit. A deeper line is cut out as a broken one is, which is much quicker.
_DEEPEST_WALKED = 10_000
_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
_next_record = re.compile(rb"[^ \t\r\n,]").search
_bracketed_first_line = re.compile(rb"[^\n]*+(?<![\[,])(?<![\[,][\r ])\n\s*+(?<=\n)\{").match
_indented = re.compile(rb"\n[ \t]++[^{\s]").match
_member_line = re.compile(rb'\n"[^"\n]*+"\s*+:').match
_unindented_object = re.compile(rb"\n(?=\{)").search
_back_to_back = re.compile(rb'\}(?=\s*+\{\s*+")').search


class TooManyRecords(ValueError):  # noqa: N818
    def __init__(self, limit: int) -> None:
        super().__init__(f"more than {limit} records")
        self.limit = limit


def split_records(body: bytes, *, limit: int) -> list[bytes]:
    """The records of one object, an array, NDJSON, or objects back to back.

    Whatever is broken, or is not an object, comes back as an item of its own for the caller to refuse.
    Nothing shows where an array's broken item ends, so that item and all after it come back as one array.
    """
    body = body.removeprefix(_BOM).strip(WHITESPACE)
    records: list[bytes] | None = None
    if body.startswith(b"["):
        records = _strict_array(body, limit)
    elif is_strict(body):
        records = [body]
    if records is None:
        records = list(islice(_Splitter(body).records(), limit + 1))
    if len(records) > limit:
        raise TooManyRecords(limit)
    return records


def _strict_array(body: bytes, limit: int) -> list[bytes] | None:
    if len(body) > _CHEAP_TO_LIST and body.count(b",") > max(limit, _CHEAP_TO_LIST):
        if not is_strict(body):
            return None
        if _has_more_items(body, limit):
            raise TooManyRecords(limit)
    try:
        return [bytes(item) for item in _items(body)[: limit + 1]]
    except REFUSED:
        return None


def _has_more_items(array: bytes, limit: int) -> bool:
    """Lists no item past the limit. Less its last bracket, an array within it is merely cut short."""
    try:
        _tuple_of(limit).decode(memoryview(array)[:-1])
    except msgspec.ValidationError:
        return True
    except REFUSED:
        pass
    return False


@lru_cache(maxsize=4)
def _tuple_of(length: int) -> msgspec.json.Decoder:
    return msgspec.json.Decoder(GenericAlias(tuple, (msgspec.Raw,) * length))


class _Splitter:
    def __init__(self, body: bytes) -> None:
        self.body = body
        # A broken record may be read far past its end. This allowance keeps the total linear.
        self.spare_bytes = 4 * len(body) + 65_536

    def records(self) -> Iterator[bytes]:
        body = self.body
        position = line_end = 0
        in_array = body.startswith(b"[") and not _bracketed_first_line(body)
        position += in_array
        while found := _next_record(body, position):
            start = found.start()
            if in_array and found[0] == b"]":
                in_array, position = False, start + 1
                continue
            if in_array:
                if (end := self._item_end(start)) is None:
                    yield b"[" + body[start:]
                    return
                position = end
            elif start < line_end:
                position = self._record_end(start, line_end)
            else:
                line_end = newline if (newline := body.find(b"\n", start)) >= 0 else len(body)
                position = line_end if is_strict(body[start:line_end]) else self._record_end(start, line_end)
            yield body[start:position].rstrip(WHITESPACE)

    def _sound_end(self, start: int) -> int | None:
        if self.spare_bytes > 0:
            try:
                return value_end(self.body, start, _DEEPEST_WALKED)
            except MalformedJson as error:
                self.spare_bytes -= error.position - start
        return None

    def _record_end(self, start: int, line_end: int) -> int:
        body = self.body
        if not body.startswith(b"{", start):
            return line_end
        if end := self._sound_end(start):
            return end
        if found := _back_to_back(body, start, line_end):
            return found.end()
        if _indented(body, line_end):
            found = _unindented_object(body, line_end)
        elif _member_line(body, line_end):
            found = _back_to_back(body, line_end)
        else:
            return line_end
        return found.end() if found else len(body)

    def _item_end(self, start: int) -> int | None:
        """None when the array is broken here."""
        try:
            end = value_end(self.body, start)
        except MalformedJson:
            return None
        following = skip_space(self.body, end)
        is_whole = self.body.startswith(b"{", start) or self.body[following : following + 1] in (
            b",",
            b"]",
            b"",
        )
        return end if is_whole else None
