"""Where the value after `password=` ends in free text, and whether it is a value at all."""

import re
from bisect import bisect_right
from functools import cached_property

from errors.masking.regions import BARE, QUOTED, Span

_opening = re.compile(rb"""[ \t]*+(?:(?:Secret\w{0,5}\()?[bur]?(\"\"\"|'''|["'`]))?""").match
_blank = re.compile(rb"\s*+").match
_IN_QUOTES = {
    (quote, multiline): re.compile(
        rb"(?:[^%s\\%s]++|\\.?|(?!%s)%s)*+" % (quote[:1], b"" if multiline else rb"\n", quote, quote[:1]),
        re.DOTALL,
    )
    for quote in (b'"', b"'", b"`", b'"""', b"'''")
    for multiline in (False, True)
}
_QUOTE_INSIDE = rb"""["'](?![\s,;)}\]>]|$)"""
_WORD = re.compile(
    rb"""(?:[^\s&;,"'<]++|[&;,](?![\w.%%\[\]-]{1,60}+[=:]|["'])|<(?!/)|%s)*+""" % _QUOTE_INSIDE
)
_LINE = re.compile(rb"""(?:[^\r\n"'=]++|="[^"\r\n]*+"|=|%s)*+""" % _QUOTE_INSIDE)
_SCALAR = re.compile(rb"[^\s,}\])]*+")
_brackets = re.compile(
    rb""""(?:[^"\\]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|[\[\]{}()]|"(?:[^"]*+)""", re.DOTALL
).finditer
_whole_line_name = re.compile(rb"(?i:authorization|cookie)$").search
_scheme = re.compile(rb"(?i:bearer|basic|token) (?=\S)").match
_call = re.compile(rb"(?:await |new )?[A-Za-z_][A-Za-z_.]*+[(\[]").match
_placeholder = re.compile(
    rb"(?:\$\{[A-Za-z_][\w.]*+\}|%s|%\(\w++\)s|\$\d|\?|\*++|\.\.\.)(?![^\s\"',;&)])"
).match
_format_field = re.compile(rb"\{[A-Za-z_][\w.]*+\}").match
_complaining_class = re.compile(
    rb"(?:[\w.]*\.)?(?:Invalid|Wrong|Bad|Expired|Missing|Incorrect|Weak|Revoked|Malformed|Unknown|No)[A-Z]\w*+"
).fullmatch
_sentence = re.compile(rb"[A-Z]?[a-z\x80-\xff']++,? [a-zA-Z\x80-\xff]").match
_NOT_VALUES = frozenset(
    b"null none nil undefined true false str string bytes int optional required missing expired invalid "
    b"empty not".split()
)
_frames = re.compile(
    rb'File "[^"\n]*+", line \d++[^\n"]*+((?:\n(?:[ |]*\|)? {4}(?! *+File ")[^\n]*+)++)'
).finditer
_LONGEST_LINE = 300


class SourceLines:
    """The lines of code in a Python traceback, where `token=token` names a variable and holds no secret."""

    def __init__(self, text: bytes) -> None:
        self._text = text

    @cached_property
    def _bounds(self) -> list[int]:
        return [bound for frame in _frames(self._text) for bound in frame.span(1)]

    def contains(self, position: int) -> bool:
        return bisect_right(self._bounds, position) % 2 == 1

    def is_code(self, position: int) -> bool:
        """In a source line, and outside its string literals."""
        if not self.contains(position):
            return False
        line = _line_before(self._text, position)
        return line.count(b'"') % 2 == 0 and line.count(b"'") % 2 == 0


def value_after(assignment: re.Match[bytes], source: SourceLines) -> Span | None:
    text, start = assignment.string, assignment.end()
    in_mapping = bool(assignment["quoted"]) and assignment["sign"] in (b":", b"=>")
    if in_mapping and (blank := _blank(text, start)):
        start = blank.end()
    opening = _opening(text, start)
    start = opening.end() if opening else start
    if opening and (quote := opening[1]):
        end = _end(_IN_QUOTES[quote, in_mapping or len(quote) > 1], text, start)
        closes_a_prompt = not in_mapping and text[start : start + 2].rstrip() in (b")", b",")
        return None if closes_a_prompt else (start, end, BARE)
    if _placeholder(text, start) or _is_code(assignment, start, source):
        return None
    mask = QUOTED if in_mapping and assignment["quote"] == b'"' else BARE
    if text.startswith((b"{", b"[", b"("), start):
        return start, _container_end(text, start), mask
    first_word = text[start : _end(_SCALAR, text, start, start + 16)]
    if first_word.rstrip(b".:;").lower() in _NOT_VALUES:
        return None
    return start, _end(_SCALAR, text, start) if in_mapping else _bare_end(assignment, start), mask


def _is_code(assignment: re.Match[bytes], start: int, source: SourceLines) -> bool:
    text, sign = assignment.string, assignment["sign"]
    if sign == b":" and not assignment["previous"] and text.endswith(b"/", 0, assignment.start()):
        return True
    # The last line of a traceback, such as `auth.WrongPassword: The login failed`.
    if sign == b":" and _complaining_class(assignment["name"] or b"") and _sentence(text, start):
        return True
    if text.endswith(b" = ", 0, start) and _call(text, start):
        return True
    if _format_field(text, start):
        return source.contains(start)
    first = text[start : start + 1]
    return (first.isalpha() or first in b"_(*") and source.is_code(start)


def _bare_end(assignment: re.Match[bytes], start: int) -> int:
    text = assignment.string
    stands_alone = assignment["sign"] == b":" and not assignment["previous"]
    starts_line = stands_alone and not _line_before(text, assignment.start()).strip()
    if starts_line or _whole_line_name(assignment["name"] or b""):
        return _end(_LINE, text, start)
    scheme = _scheme(text, start)
    end = _end(_WORD, text, scheme.end() if scheme else start)
    return start + len(text[start:end].rstrip(b",;)}]>"))


def _container_end(text: bytes, start: int) -> int:
    depth = 0
    for found in _brackets(text, start):
        depth += (found[0] in b"[{(") - (found[0] in b"]})")
        if depth == 0:
            # In `password=(a)b` the brackets are part of a word.
            rest = text[found.end() : found.end() + 1]
            return _end(_WORD, text, found.end()) if rest.isalnum() else found.end()
    return len(text)


def _end(pattern: re.Pattern[bytes], text: bytes, start: int, limit: int | None = None) -> int:
    found = pattern.match(text, start, limit or len(text))
    return found.end() if found else start


def _line_before(text: bytes, position: int) -> bytes:
    return text[max(position - _LONGEST_LINE, 0) : position].rpartition(b"\n")[2]
