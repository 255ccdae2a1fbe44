"""The arguments of a command line, written as a list or for a shell."""

import re
from collections.abc import Iterator

from errors.base.masking.literals import Cursor, Value
from errors.base.masking.patterns import Bounds
from errors.base.masking.words import is_plain

_ENDS = {
    b"[": re.compile(rb"""(?<=["'])\s*+\]|\](?![^\s:,'])"""),
    b"'": re.compile(rb"""'(?= returned | timed out| died | failed| not found| exited|[:,).]|\r?\n|\Z)"""),
    b'"': re.compile(rb'(?<!\\)"(?![^\s:,).])'),
}
_END_OF_LINE = re.compile(rb"[\r\n]|\Z")
_arguments = re.compile(
    rb"""'((?:[^'\\]++|\\.)*+)'?,?|"((?:[^"\\]++|\\.)*+)"?,?|((?:[^\s"']++|"[^"]*+"?|'[^']*+'?)++)"""
).finditer
_named = re.compile(rb"(?:-D|--?)?([A-Za-z][\w.-]*+)=").match
# `-p` is the one short option that is commonly joined to a password.
_option = re.compile(
    rb"--[\w-]++|-(?!p.{5})[A-Za-z][a-z_:-]{0,15}+|-[A-Za-z]{1,4}+|[|&<>;12-]{1,4}+"
).fullmatch
_is_location = re.compile(
    rb"(?:[a-z][a-z\d+]*+://|[.~]{0,2}/[a-z_.]++(?:/|\Z))\S*+|[a-z\d_./-]+\.[a-z][a-z\d]{1,7}(?::\d++)?"
    rb"|localhost|\d++(?:\.\d++){3}"
).fullmatch


def command(cursor: Cursor) -> Iterator[Value]:
    """The program, its subcommands, options, paths and addresses are left out."""
    text = cursor.text
    cursor.position += text.startswith(b"'[", cursor.position)
    opener = text[cursor.position : cursor.position + 1]
    cursor.position += opener in _ENDS
    previous, saw_option = b"", False
    for index, found in enumerate(_arguments(text, *cursor.take_until(_ENDS.get(opener, _END_OF_LINE)))):
        cursor.budget.spend(4)
        start, end = found.span(found.lastindex or 0)
        argument = text[start:end]
        if _option(argument):
            saw_option = True
        elif named := _named(argument):
            yield Value(named[1], start + named.end(), end)
        elif index and not _is_location(argument):
            yield _positional(argument, (start, end), previous, saw_option)
        previous = argument


def _positional(argument: bytes, bounds: Bounds, previous: bytes, saw_option: bool) -> Value:
    start, end = bounds
    if argument.startswith(b"-"):
        return Value(b"", start + 2, end)
    is_named = len(previous) > 3 and _option(previous) if saw_option else is_plain(argument)
    return Value(previous if is_named else b"", start, end)
