"""The literals in an SQL statement, and the column that each literal or placeholder stands for."""

import re
from collections.abc import Iterator

from errors.base.masking.literals import Cursor, Value
from errors.base.masking.patterns import probe

# What loggers call the values that are bound to a statement.
PARAMETER_NAMES = b"parameters|params|bindings|args"
_CLAUSES = rb"(?i:from|where|values|set|and|or|on|join|left|inner|group|order|limit|returning)\b"
# Always matches. A quote right after a word closes the string that the statement was written in.
_token = re.compile(
    rb"(?:[ \t]++|::\w++(?:\[\])?|(?<=[(,])\r?\n|\r?\n(?=[ \t]{0,80}+(?:%s|[()])))*+(?:"
    % _CLAUSES
    + rb"(?:[EN]|(?<![\w)?;]))'(?P<string>(?:[^'\\\n]++|''|\\.)*+)'?"
    rb"|(?P<placeholder>[$:](?P<ordinal>\d{1,5}+)|\?|%s)|(?:%\(|[:@])(?P<key>\w++)(?:\)s)?"
    rb"|(?P<number>\d++(?:\.\d++)?(?!\w))"
    rb"|(?!--|(?i:" + PARAMETER_NAMES + rb")(?::|=\"?[\[(]| \[))"
    rb"(?:[\"`\[]?(?P<word>\w++|;)(?:[\"`]|\](?=[ .,)]))?"
    rb"|(?P<operator>[=<>]++)|(?P<mark>[(),]|\.\.\.)|[^\s\"'\]])|(?P<end>))"
).match
_cut_inside_string = probe(rb"\.\.\.([^'\n]*+)(?<![ (,=])'(?![^\s,);:])")
_COMPARING = frozenset(b"like ilike in between".split())
_SEPARATING = frozenset(b"where and or on set select from returning order group having ;".split())


class _Columns:
    """Follows a statement token by token, to know which column a value would belong to."""

    def __init__(self) -> None:
        self.listed: list[bytes] = []
        self.word = self.compared = b""
        self.depth = self.place = 0
        self.in_values = False

    def current(self) -> bytes:
        if self.in_values:
            return self.listed[self.place] if self.place < len(self.listed) else b""
        return self.compared

    def read_word(self, word: bytes) -> None:
        lowered = word.lower()
        if lowered == b"values" and not self.depth:
            self.in_values = True
        elif lowered in _SEPARATING:
            self.in_values, self.compared = False, b""
        elif lowered in _COMPARING:
            self.compared = self.word
        elif lowered in (b"limit", b"offset"):
            self.compared = word
        elif lowered != b"not":
            self.word = word

    def read_mark(self, mark: bytes) -> None:
        if mark == b"...":
            self.listed, self.compared = [], b""
        elif mark == b"(":
            self.depth += 1
            if self.depth == 1:
                self.place = 0
                self.listed = self.listed if self.in_values else []
        else:
            if self.depth == 1:
                self.place += 1
                self.listed += [] if self.in_values else [self.word]
            if mark == b")":
                self.depth = max(self.depth - 1, 0)
            elif not self.depth:
                self.compared = b""


def statement(cursor: Cursor, *, is_whole: bool = True) -> Iterator[Value]:
    """Placeholders cannot be counted once a part of the statement is missing."""
    text, columns = cursor.text, _Columns()
    cursor.saw_sql, cursor.placeholders = True, {}
    if found := _cut_inside_string(text, cursor.position):
        cursor.position = found.end()
        yield Value(b"", *found.span(1))
    while (token := _token(text, cursor.position)) and token["end"] is None:
        cursor.budget.spend(2 + len(token[0]) // 50)
        cursor.position = token.end()
        if token["word"]:
            # Some loggers put the values in without quotes.
            is_bare = text[token.end() - 1] not in b']"`' and not text.startswith(b"(", token.end())
            if is_bare and columns.in_values and columns.depth == 1 and columns.current():
                yield Value(columns.current(), *token.span("word"))
            columns.read_word(token["word"])
        elif token["mark"]:
            columns.read_mark(token["mark"])
            is_whole = is_whole and token["mark"] != b"..."
        elif token["operator"]:
            columns.compared = columns.word
        elif token["key"] or token["ordinal"] or (token["placeholder"] and is_whole):
            key = token["key"] or (
                int(token["ordinal"]) - 1 if token["ordinal"] else len(cursor.placeholders)
            )
            # A parameter that serves two columns takes the name of neither.
            name = columns.current()
            cursor.placeholders[key] = name if cursor.placeholders.get(key, name) == name else b""
        elif token["string"]:
            yield Value(columns.current(), *token.span("string"))
        elif token["number"] and is_whole and (columns.in_values or columns.compared):
            yield Value(columns.current(), *token.span("number"))
