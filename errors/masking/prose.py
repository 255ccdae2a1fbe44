"""Named secrets in free text: assignments, reprs, broken JSON, XML, labelled pairs and command lines."""

import re
from collections.abc import Iterator

from errors.masking.names import LABELLED, LABELS, Names, is_count
from errors.masking.prose_values import SourceLines, value_after
from errors.masking.regions import BARE, Span

_LETTER = rb"[\w.\[\]\x80-\xff-]"
_QUOTED = rb"""b?(?P<quote>["'])(?P<value>(?:(?!(?P=quote))[^\\\n]|\\.)*+)"""
_NAME = rb"(?P<name>[\w.\x80-\xff-]{1,100}+)"
_PASSWORD = "(?i:password)|(?:п|П)арол(?:ь|ем)".encode()
_LABEL = rb"""\b(?i:%s)["']?\s*+[:=]\s*+["']?%s["']?""" % (b"|".join(sorted(LABELS)), _NAME)
_LABELLED = rb"""\b(?i:%s)["']?\s*+[:=]\s*+""" % b"|".join(sorted(LABELLED))

_assignment = re.compile(
    rb"""(?:(?P<quote>["'])(?P<quoted>[^"'\n:=]{1,100}+)(?<!\\)(?P=quote)\]?\s*+"""
    rb"|(?<!%s)(?:(?P<previous>%s++) )?(?P<name>%s++)(?:\)(?==\()|[\"'])?[ \t]*+)"
    rb"(?P<sign>=>|:=|[=!]=++|=|:(?!:))" % (_LETTER, _LETTER, _LETTER)
).search
_element = re.compile(rb"<((?:[\w.-]++:)?([\w.\x80-\xff-]++))(?:\s[^<>]*+)?(?<!/)>").search
_element_text = re.compile(rb"[^<\s]*+").match
_UNCLOSED_ELEMENTS = 8

# Each has a hint that is cheap to look for, and the groups `name` and `value`.
_PAIRS = [
    (re.compile(hint).search, re.compile(pattern).finditer)
    for hint, pattern in [
        (
            rb"(?i)val",
            _LABEL
            + rb"""[\s,]*+(?:["']?\w++["']?[:=] ?["']\w*+["'][\s,]*+){0,3}?["']?"""
            + _LABELLED
            + _QUOTED,
        ),
        (rb"(?i)val", _LABEL + rb"""[\s,]++["']?""" + _LABELLED + rb"""(?P<value>[^\s"',;)}\]]++)"""),
        (rb"(?i)val", _LABELLED + _QUOTED + rb"""["'][\s,]*+["']?""" + _LABEL),
        (rb">", _LABEL + rb">(?P<value>[^<]++)</"),
        (rb"</", rb"<(?i:name|key)>%s</\w++>\s*+<(?i:value|string)>(?P<value>[^<]++)" % _NAME),
        (rb"name=", rb'name="%s"\r?\n\r?\n(?P<value>[^\r\n]++)' % _NAME),
        (rb"[(\[]b?[\"']", rb"""[\[,] ?[(\[]b?["']%s["'], ?%s["'][)\]]""" % (_NAME, _QUOTED)),
        # Pydantic's validation errors.
        (rb"input_value=", rb"\n%s\n  [^\n]{0,300}? input_value=%s" % (_NAME, _QUOTED)),
        # With no sign between them, only a word with a digit in it is taken for a password.
        (
            _PASSWORD,
            rb"""(?P<name>%s) (?:is )?(?=[^\s\d]{0,40}+\d)(?P<value>[^\s"'=:(\[,;][^\s"',;)]{5,}+)"""
            % _PASSWORD,
        ),
        (rb"--", rb"""(?<![\w-])--(?P<name>[a-z][\w-]*+) ++["']?(?P<value>[^\s"'-][^\s"']*+)"""),
    ]
]
_name_and_quote = re.compile(
    rb"""(?<![\w"'\x80-\xff.-])%s (?=["'][^\s"']{4})%s""" % (_NAME, _QUOTED)
).finditer


def named_secrets(text: bytes, names: Names) -> Iterator[Span]:
    yield from _assigned(text, names)
    if b"<" in text:
        yield from _in_elements(text, names)
    for hint, pairs in _PAIRS:
        if hint(text):
            yield from ((*pair.span("value"), BARE) for pair in pairs(text) if names.is_secret(pair["name"]))
    if b" '" in text or b' "' in text:
        for pair in _name_and_quote(text):
            if names.ends_in_secret(pair["name"]):
                yield (*pair.span("value"), BARE)


def _assigned(text: bytes, names: Names) -> Iterator[Span]:
    source = SourceLines(text)
    position = 0
    while found := _assignment(text, position):
        position = found.end()
        name, previous = found["quoted"] or found["name"], found["previous"]
        if names.is_secret(name) or (previous and names.ends_in_secret(b"%s %s" % (previous, name))):
            span = value_after(found, source)
            if span and not is_count(name, text[span[0] : span[1]]):
                position = span[1]
                yield span


def _in_elements(text: bytes, names: Names) -> Iterator[Span]:
    position = unclosed = 0
    while found := _element(text, position):
        position = start = found.end()
        if not names.is_secret(found[2]):
            continue
        # Each search for a missing end tag reads the rest of the text, so only a few are allowed.
        position = text.find(b"</%s>" % found[1], start) if unclosed < _UNCLOSED_ELEMENTS else -1
        if position < 0:
            unclosed += 1
            position = content.end() if (content := _element_text(text, start)) else start
        yield start, position, BARE
