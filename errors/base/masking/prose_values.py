"""Where the value after `password=` ends in free text, and whether it is a value at all."""

import re
from functools import cached_property

from errors.base.masking.budget import Budget
from errors.base.masking.literals import SourceLines
from errors.base.masking.names import is_complaint
from errors.base.masking.patterns import before, probe, run
from errors.base.masking.regions import BARE, QUOTED, Span
from errors.base.masking.words import is_opaque, is_plain

_opening = probe(rb"""(?:Secret\w{0,5}\()?[bur]?(\"\"\"|'''|["'`])""")
_spaces = run(rb"[ \t]*+")
_blank = run(rb"\s*+")
_IN_QUOTES = {
    (quote, multiline): run(
        rb"(?:[^%s\\%s]++|\\.?|(?!%s)%s)*+" % (quote[:1], b"" if multiline else rb"\n", quote, quote[:1])
    )
    for quote in (b'"', b"'", b"`", b'"""', b"'''")
    for multiline in (False, True)
}
_QUOTE_INSIDE = rb"""["'](?![\s,;)}\]>]|$)"""
_word = run(rb"""(?:[^\s&;,"'<]++|[&;,](?![\w.%%\[\]-]{1,60}+[=:]|["'])|<(?!/)|%s)*+""" % _QUOTE_INSIDE)
_line = run(rb"""(?:[^\r\n"'=]++|="[^"\r\n]*+"|=|%s)*+""" % _QUOTE_INSIDE)
_scalar = run(rb"[^\s,}\])]*+")
_first_word = probe(rb"[^\s,}\])]*+", 16)
_until_bracket = run(rb"""(?:[^"'\[\]{}()]++|"(?:[^"\\]++|\\.)*+"?|(?<!\w)'(?:[^'\\\n]++|\\.)*+'?|')*+""")
_CLOSERS = b",;)}]>"
# Another word, unless it starts the next field, an option or an aside.
_next_word = probe(rb""" {1,3}+(?![\w.\x80-\xff-]++ ?[=:]|[-(\[{|<>"'&;,]|\xe2\x80\x94)(?=\S)""", 80)
_MAX_WORDS = 32
_may_be_a_phrase = re.compile(r"pass|pwd|secret|phrase|mnemonic|парол|секрет|слово").search
_whole_line_name = re.compile(rb"(?i:authorization|cookie)$").search
_scheme = probe(rb"(?i:bearer|basic|token) (?=\S)")
_call = probe(rb"(?:await |new )?[A-Za-z_][A-Za-z_.]*+[(\[]")
_placeholder = probe(
    rb"(?:\$\{[A-Za-z_][\w.]*+\}|%s|%\(\w++\)s|\$\d{1,4}+|\?|\*++|\.\.\.)(?:::\w++)?(?![^\s\"',;&)\]])"
)
_format_field = probe(rb"\{[A-Za-z_][\w.]*+\}")
_sentence = probe(rb"[A-Z]?[a-z\x80-\xff']++,? [a-zA-Z\x80-\xff]")
_NOT_VALUES = frozenset(
    "null none nil undefined true false str string bytes int optional required missing expired invalid "
    "empty not rejected must should cannot должен".encode().split()
)
# A type between a name and its value, as in `password: str = "x"`.
_annotation = probe(
    rb"""(?:Optional\[\w++\]|(?:Secret)?[sS]tr(?:ing)?\??|bytes)(?: \| None)? = (?=\w*+\(?["'`])"""
)
_variable = probe(rb"\$(\w++)")
_declared_variables = re.compile(rb"\$(\w++)\s*+:").findall
_variable_type = probe(rb"\[?[A-Z]\w*+[!\]]*+\s*+(?:(=)\s*+|(?=[,)$]))")


class Values:
    def __init__(self, text: bytes, budget: Budget) -> None:
        self.text = text
        self.budget = budget
        self.source = SourceLines(text)
        # GraphQL variables that are passed to a secret argument, as in `login(password: $word)`.
        self.secret_variables: set[bytes] = set()

    def in_quotes(self, position: int, *, multiline: bool = False) -> Span | None:
        if not (opening := _opening(self.text, position)):
            return None
        quote, start = opening[1], opening.end()
        return start, _IN_QUOTES[quote, multiline or len(quote) > 1](self.text, start), BARE

    def after(self, assignment: re.Match[bytes], name: bytes) -> Span | None:
        text = self.text
        in_mapping = bool(assignment["quoted"]) and assignment["sign"] in (b":", b"=>")
        start = (_blank if in_mapping else _spaces)(text, assignment.end())
        if text.endswith(b"$", 0, assignment.start()) and (declared := _variable_type(text, start)):
            return self.in_quotes(declared.end()) if declared[1] else None
        if annotation := _annotation(text, start):
            start = annotation.end()
        if span := self.in_quotes(start, multiline=in_mapping):
            closes_a_prompt = not in_mapping and text[span[0] : span[0] + 2].rstrip() in (b")", b",")
            self.budget.spend((span[1] - start) // 50)
            return None if closes_a_prompt else span
        if _placeholder(text, start) or self._is_variable(start) or self._is_code(assignment, start):
            return None
        mask = QUOTED if in_mapping and assignment["quote"] == b'"' else BARE
        if text.startswith((b"{", b"[", b"("), start):
            return start, self._container_end(start), mask
        if (first := _first_word(text, start)) and first[0].rstrip(b".:;").lower() in _NOT_VALUES:
            return None
        end = _scalar(text, start) if in_mapping else self._bare_end(assignment, name, start)
        self.budget.spend(4 + (end - start) // 50)
        return start, end, mask

    @cached_property
    def _variables(self) -> set[bytes]:
        return set(_declared_variables(self.text))

    def _is_variable(self, start: int) -> bool:
        found = _variable(self.text, start)
        if not found or found[1] not in self._variables:
            return False
        self.secret_variables.add(found[1])
        return True

    def _is_code(self, assignment: re.Match[bytes], start: int) -> bool:
        text, sign = self.text, assignment["sign"]
        if sign == b":" and not assignment["previous"] and text.endswith(b"/", 0, assignment.start()):
            return True
        # The last line of a traceback, such as `auth.WrongPassword: The login failed`.
        if sign == b":" and is_complaint(assignment["name"] or b"") and _sentence(text, start):
            return True
        if text.endswith(b" = ", 0, start) and _call(text, start):
            return True
        if _format_field(text, start):
            return self.source.contains(start)
        first = text[start : start + 1]
        return (first.isalpha() or first in b"_(*") and self.source.is_code(start)

    def _bare_end(self, assignment: re.Match[bytes], name: bytes, start: int) -> int:
        text = self.text
        head = before(text, assignment.start()).rpartition(b"\n")[2]
        starts_line = assignment["sign"] == b":" and not assignment["previous"] and not head.strip()
        if starts_line or _whole_line_name(name):
            return _line(text, start)
        scheme = _scheme(text, start)
        end = _word(text, scheme.end() if scheme else start)
        if not head.endswith((b"?", b"&")):
            end = self._phrase_end(name, start, end)
        return start + len(text[start:end].rstrip(_CLOSERS))

    def _phrase_end(self, name: bytes, start: int, end: int) -> int:
        """A password may have spaces in it. A token has none, but a word may stand in front of it."""
        text = self.text
        if not _next_word(text, end):
            return end
        is_phrase = _may_be_a_phrase(name.decode(errors="replace").lower())
        if not is_phrase and not is_plain(text[start:end]):
            return end
        position = end
        for _ in range(_MAX_WORDS):
            if text[position - 1] in _CLOSERS or not (space := _next_word(text, position)):
                break
            position = _word(text, space.end())
            self.budget.spend(3 + (position - space.end()) // 50)
            if is_phrase:
                end = position
            elif is_opaque(text[space.end() : position]):
                return position
        return end

    def _container_end(self, start: int) -> int:
        text, depth, position = self.text, 0, start
        while position < len(text):
            depth += 1 if text[position] in b"[{(" else -1
            if depth == 0:
                # In `password=(a)b` the brackets are part of a word.
                return (
                    _word(text, position + 1) if text[position + 1 : position + 2].isalnum() else position + 1
                )
            bracket, position = position, _until_bracket(text, position + 1)
            self.budget.spend(1 + (position - bracket) // 10)
        return position
