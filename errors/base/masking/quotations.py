"""The places where libraries quote data: SQL and its parameters, a failing row, a refused input, a command.

Each place is known by its lead, a pattern that both RE2 and `re` read alike. A lead that ends with a quote
or a bracket leaves it to the value. Its group, if it has one, is the value's name.
"""

import re
from collections.abc import Callable, Iterator

from errors.base.masking.commands import command
from errors.base.masking.literals import Cursor, SourceLines, Value, listed, one_value, row
from errors.base.masking.patterns import Finder, before, finder, probe
from errors.base.masking.sql import PARAMETER_NAMES, statement

Reader = Callable[[Cursor, re.Match[bytes]], Iterator[Value]]

# The gate sees a quote as JSON spells it.
_Q = r"""\\*["']"""
_TABLE = r"""[\w."`\[\]\\]+"""
_END_OF_ROW = re.compile(rb"\)\.(?![\w.])|\)(?=[\"']?\r?\n[A-Z\[]|\Z)")
_END_OF_KEY = re.compile(rb'\)"?(?= (?:already|is|conflicts|\xd0|\xd1)|\.?\r?\n|\.?\Z)')
_END_OF_INPUT = re.compile(rb", input_type=")
_END_OF_ARGUMENT = re.compile(rb"(?:(?<=\.\.\.)|(?<=[\w'\")\]}])) \((?=[^\n]{0,200}+(?<=\)))")
_END_OF_STRING = r'"(?![^\s\\\'),.])'
_END_OF_LINE = re.compile(rb"[\r\n]|\Z")
_name_after = probe(rb"""["']? (?:\(type \w++\) )?(?:for column|at path) ["'`]([\w.`]++)""")
_until_input = probe(
    rb"""loc["']: ?[\[(]([^\])]*+)[\])], ?["']msg["']: ?(?:"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')"""
    rb""", ?["']input["']: ?"""
)
_strings = re.compile(rb"""["'](\w++)["']""").findall
_java_type = re.compile(rb"\([A-Z]\w{2,20}\)\Z").search


def _name(lead: re.Match[bytes]) -> bytes:
    return lead[lead.lastindex] if lead.lastindex else b""


def _value(cursor: Cursor, lead: re.Match[bytes]) -> Iterator[Value]:
    for value in one_value(cursor, _name(lead)):
        after = _name_after(cursor.text, value.end)
        yield value._replace(name=after[1]) if after else value


def _until(ending: str) -> Reader:
    """For a value that is printed as it is, whatever quotes or brackets it holds."""
    pattern = re.compile(ending.encode())

    def read(cursor: Cursor, lead: re.Match[bytes]) -> Iterator[Value]:
        cursor.position = lead.end()
        yield Value(_name(lead), *cursor.take_until(pattern))

    return read


def _preceding(cursor: Cursor, lead: re.Match[bytes]) -> Iterator[Value]:
    """The lead starts with the value's closing quote."""
    line = before(cursor.text, lead.start()).rpartition(b"\n")[2]
    opening = lead[0][:1] if lead[0][:1] in b"\"'" else "“".encode()
    if opening in line:
        yield Value(b"", lead.start() - len(line.rpartition(opening)[2]), lead.start())


def _pydantic_input(cursor: Cursor, lead: re.Match[bytes]) -> Iterator[Value]:
    """The field is named on the line above. A missing field's input is the object that lacks it."""
    *above, line = before(cursor.text, lead.start()).rsplit(b"\n", 2)
    is_field = above and line.startswith(b"  ") and b" " not in above[-1] and b"[type=missing" not in line
    name = above[-1].rstrip(b"0123456789.") if is_field else b""
    return _repr(cursor, name, _END_OF_INPUT)


def _query_argument(cursor: Cursor, lead: re.Match[bytes]) -> Iterator[Value]:
    return _repr(cursor, _placeholder(cursor, lead), _END_OF_ARGUMENT)


def _repr(cursor: Cursor, name: bytes, ending: re.Pattern[bytes]) -> Iterator[Value]:
    """One that may have lost a quote or a bracket to a cut."""
    text = cursor.text
    start, end = cursor.take_until(ending)
    if text.startswith((b"{", b"[", b"("), start):
        cursor.position = start
        while (position := cursor.position) < end:
            cursor.budget.spend(3)
            yield from listed(cursor, name, limit=end)
            cursor.position, name = max(cursor.position, position + 1), b""
    else:
        quoted = text.startswith((b"'", b'"'), start)
        yield Value(name, start + quoted, end - (quoted and text[end - 1] == text[start]))


def _located_input(cursor: Cursor, lead: re.Match[bytes]) -> Iterator[Value]:
    """As in `{"loc": ["body", "city"], "msg": "…", "input": "x"}`."""
    if found := _until_input(cursor.text, lead.start()):
        cursor.position = found.end()
        yield from one_value(cursor, (_strings(found[1]) or [b""])[-1])


def _statement(cursor: Cursor, lead: re.Match[bytes]) -> Iterator[Value]:
    cursor.position = lead.start()
    line = before(cursor.text, lead.start()).rpartition(b"\n")[2]
    return statement(cursor, is_whole=b"?" not in line and b"%s" not in line)


def _excerpt(cursor: Cursor, lead: re.Match[bytes]) -> Iterator[Value]:
    return statement(cursor)


def _parameters(cursor: Cursor, lead: re.Match[bytes]) -> Iterator[Value]:
    text = cursor.text
    if text.startswith((b"[", b"(", b"{"), cursor.position) and not text.startswith(
        b"[masked]", cursor.position
    ):
        yield from listed(cursor, bound=True)
        return
    names = [cursor.placeholders.get(number, b"") for number in range(len(cursor.placeholders))]
    cursor.budget.spend(len(names) // 10)
    for name, start, end in row(cursor, cursor.take_until(_END_OF_LINE), names):
        typed = _java_type(text, max(start, end - 24), end)
        yield Value(name, start, typed.start() if typed else end)


def _parameters_beside_sql(cursor: Cursor, lead: re.Match[bytes]) -> Iterator[Value]:
    if cursor.saw_sql:
        yield from _parameters(cursor, lead)
    elif cursor.text.startswith((b"[", b"("), cursor.position):
        cursor.early_lists.append(cursor.position)


def _placeholder(cursor: Cursor, lead: re.Match[bytes]) -> bytes:
    return cursor.placeholders.get(int(_name(lead)[:5]) - 1, b"")


def _numbered_parameter(cursor: Cursor, lead: re.Match[bytes]) -> Iterator[Value]:
    return one_value(cursor, _placeholder(cursor, lead))


def _failing_row(cursor: Cursor, lead: re.Match[bytes]) -> Iterator[Value]:
    cursor.position = lead.end()
    return row(cursor, cursor.take_until(_END_OF_ROW))


def _key(cursor: Cursor, lead: re.Match[bytes]) -> Iterator[Value]:
    """As in `Key (token, user_id)=(x, 7)`."""
    head = before(cursor.text, lead.start()).rpartition(b"\n")[2]
    columns = head[max(head.rfind(b" ("), head.rfind(b'"('), -1) + 2 :].split(b", ")
    cursor.position = lead.end()
    names = [column.partition(b"::")[0].rpartition(b"(")[2].strip(b'")') for column in columns]
    return row(cursor, cursor.take_until(_END_OF_KEY), names)


def _command(cursor: Cursor, lead: re.Match[bytes]) -> Iterator[Value]:
    return command(cursor)


def _php_arguments(cursor: Cursor, lead: re.Match[bytes]) -> Iterator[Value]:
    """The others are numbers and the names of types."""
    return (value for value in listed(cursor) if cursor.text.endswith(b"'", 0, value.start))


_LOCATED = rf"loc{_Q}: ?[\[(](?:{_Q}|[\])])"
_PLACES: list[tuple[str, Reader]] = [
    # Statements and their parameters.
    (rf"\b(?i:insert into {_TABLE} ?(?:\(|values)|update {_TABLE} set )", _statement),
    (rf"\b(?i:from {_TABLE}(?: (?:as )?\w+)? +where |where {_TABLE} ?(?:=|like|in \() ?{_Q})", _statement),
    (r"\[SQL: |(?:LINE|СТРОКА) \d+: ", _excerpt),
    (r"\[parameters: |\[Parameters=|-- PARAMETERS: |==> +Parameters: |Bind variables: ", _parameters),
    (r"query argument \$(\d+)(?: in element #\d+ of executemany\(\) sequence)?: ", _query_argument),
    (rf"\$(\d+) = {_Q}", _numbered_parameter),
    (r"binding parameter [\[(][\w:]+[\])] (?:as \[\w+\] -|<-) \[", _until(r"\](?![^\r\n])")),
    # Rows and keys.
    (r"(?:Failing row contains|Ошибочная строка содержит|duplicate key value is) \(", _failing_row),
    (r"\)=\(", _key),
    (rf"Duplicate entry {_Q}", _until(r"' for key")),
    (r"dup key: \{", _value),
    (r"JSON data, line \d+: ", _until(r"[\r\n]|\Z")),
    (r"at or near \\*\"\\*'", _until(r"'?\"(?![^\s)])")),
    (rf"syntax to use near {_Q}", _until(r"' at line")),
    # Inputs that a validator or a parser has refused.
    (r"\binput_value=", _pydantic_input),
    (_LOCATED, _located_input),
    (r"(?:on field '([\w.\[\]]+)': )?rejected value \[", _until(r"\](?:;|(?![^\r\n]))")),
    (rf"Unexpected token {_Q}.{_Q}, (?:\.\.\.)?{_Q}", _until(r'"(?:\.\.\.)? is not valid JSON')),
    (rf"Field '(\w+)' expected [\w ]+ but got {_Q}", _value),
    (rf'"([\w.]+)" with value {_Q}', _value),
    (rf"invalid input value for enum ([\w.]+): {_Q}", _until(_END_OF_STRING)),
    (rf"(?:invalid input syntax for|неверный синтаксис для типа)[\w ]*: {_Q}", _until(_END_OF_STRING)),
    (rf"(?:malformed \w+ literal|For input string): {_Q}", _until(_END_OF_STRING)),
    (rf"(?:invalid literal for int\(\) with base \d+|convert string to float): {_Q}", _value),
    (rf"(?:[a-z] value:?|input string) b?{_Q}", _value),
    (r"(?i:key|token|password) provided: ", _value),
    (r"(Пароль|пароль|Токен|токен) «", _until("»")),
    (rf"(?:not|able to|ed to) (?:encode|decode|parse|convert|unmarshal|cast) (?:\w+ )?{_Q}", _value),
    (rf"(?:but got|[.,] [Rr]eceived:?|from String|[:.] parsing(?: time)?|Unrecognized token) {_Q}", _value),
    (r"Received type \w+ \(|Invalid UUID string: |got invalid value ", _value),
    (
        r"""(?:["']|”|\\u201d) (?:is not (?:a valid|of type|one of)|is too (?:short|long)"""
        rf"|does not match {_Q}|could not be parsed|value (?:must be|has an invalid))",
        _preceding,
    ),
    # Commands and calls.
    (r"Command # \d+ \(\w+ ", _until(r"\) (?:of pipeline|failed)")),
    (r"name: '(?:auth|hello)',[\s\\n]+args: \[", _value),
    (r"\.php\(\d+\): [\w\\:>{}-]+\(", _php_arguments),
    (rf"\b(?:[Cc]ommand|cmd|spawnargs|Cannot run program)(?::? |=)(?:{_Q}|\[)", _command),
    (r"Command failed(?: with exit code \d+)?: |CalledProcessError\(-?\d+, |TimeoutExpired\(", _command),
]
# These words are too common to be a reason for a closer look.
_BESIDE_SQL = rf"""\b(?i:{PARAMETER_NAMES.decode()})(?:(?:{_Q}?[:=])? ?"?[\[(]|: )"""

_LEADS = "|".join(f"(?:{lead})" for lead, _ in _PLACES).encode()
# To the gate, a word that follows an escaped line break starts with `n`.
HINT = _LEADS.replace(rb"\b", b"")
_next_lead = finder(_LEADS + b"|" + _BESIDE_SQL.encode())
_next_located = finder(_LOCATED.encode())
_READERS = [
    (re.compile(lead.encode()).match, read)
    for lead, read in [*_PLACES, (_BESIDE_SQL, _parameters_beside_sql)]
]


def quoted_values(cursor: Cursor, next_lead: Finder = _next_lead) -> Iterator[Value]:
    text, source = cursor.text, SourceLines(cursor.text)
    while bounds := next_lead(text, cursor.position):
        cursor.budget.spend(20)
        end = cursor.position = bounds[1]
        # An escaped quote is read one layer down, where it is decoded.
        if text.endswith((b'\\"', b"\\'"), 0, end) or source.contains(end - 1):
            continue
        cursor.position -= text[end - 1] in b"\"'[({"
        for match, read in _READERS:
            if lead := match(text, *bounds):
                yield from read(cursor, lead)
                break
        cursor.position = max(cursor.position, end)
    if cursor.saw_sql:
        for start in cursor.early_lists:
            cursor.position = start
            yield from listed(cursor)


def refused_strings(cursor: Cursor) -> Iterator[Value]:
    """The strings among a validator's inputs, in a JSON document."""
    for value in quoted_values(cursor, _next_located):
        if cursor.text.endswith(b'"', 0, value.start):
            yield value
