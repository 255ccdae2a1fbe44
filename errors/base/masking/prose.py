"""Named secrets in free text: assignments, reprs, broken JSON, XML, labelled pairs and command options.

Only the surroundings of a suspicious name are looked at.
"""

import re
from collections.abc import Iterator

from errors.base.masking.budget import Budget
from errors.base.masking.names import LABEL, LABELLED, Names, is_harmless
from errors.base.masking.patterns import Finder, before, line_end, probe, run
from errors.base.masking.prose_values import Values
from errors.base.masking.regions import BARE, Span

_NAME_BYTES = bytes(byte for byte in range(256) if re.match(rb"[\w.\[\]\x80-\xff-]", bytes([byte])))
_NOT_QUOTE_OR_SIGN = bytes(set(range(256)) - set(b"\"'\n:="))
_MAX_NAME = 100
_LETTER = rb"[\w.\[\]\x80-\xff-]"
_STRING = rb"""(?:"[^"\n]*+"|'[^'\n]*+')"""

_assignment = probe(
    rb"""(?:(?P<quote>["'])(?P<quoted>[^"'\n:=]{1,100}+)(?<!\\)(?P=quote)\]?\s*+"""
    rb"|(?:(?P<previous>%s++) )??(?P<name>%s++)[\"']?[ \t]*+)"
    rb"(?P<sign>=>|:=|[=!]=++|=|:(?!:))" % (_LETTER, _LETTER)
)
_rest_of_name = probe(rb"<?(?:(?<=<)[\w.-]++:)?[\w.\x80-\xff-]*+", _MAX_NAME)
_element = probe(rb"<((?:[\w.-]++:)?[\w.\x80-\xff-]++)(?:\s[^<>]*+)?(?<!/)>")
_element_text = run(rb"[^<\s]*+")
_element_content = run(rb"[^<]*+")
_option_value = run(rb"""[^\s"']*+""")
_password_value = run(rb"""[^\s"',;)]*+""")

_opens_pair = re.compile(rb"""[\[,] ?[(\[]b?["']\Z""").search
_rest_of_pair = probe(rb"""["'], ?(?=b?%s[)\]])""" % _STRING, 8192)
_then_quote = probe(rb""" (?=["'][^\s"']{4})""")
_then_aside = probe(rb"` \((?=`)")
# As in `AUTH x` or `Token expired: x`, where only something like a token is taken for the value.
_then_token = probe(
    rb"""(?:(?: [A-Za-z]++){1,2}:)? ["']?(?=[A-Za-z_-]*+\d)(?=[\d_-]*+[A-Za-z])(?=[\w-]{16})"""
)
_then_argument = probe(rb"""(?: ++["']?|["'], ?["'])(?=[^\s"'-])""")
# With no sign between them, only a word with a digit in it is taken for a password.
_is_password = re.compile("(?i:password)|(?:п|П)арол(?:ь|ем)".encode()).fullmatch
_then_password = probe(rb""" (?:is )?(?=[^\s\d]{0,40}+\d)(?=[^\s"'=:(\[,;][^\s"',;)]{5})""")

_ends_in_label = re.compile(
    rb"""%s(?:>|["']?\s*+[:=]\s*+(?:[\[(]\s*+(?:(?:%s|\d++),\s*+)*+)?["']?(?:[\w.-]*+/)*+)\Z"""
    % (LABEL, _STRING)
).search
_LABELLED_MEMBER = rb"""["']?\b%s["']?\s*+[:=]""" % LABELLED
_until_labelled = probe(
    rb"""["']?(?:(?!%s)(?:%s|\{[^{}]*+\}|\w++|\n(?!\s*+- )|[^\w"'{}<>\n]++))*+(?=%s)"""
    % (_LABELLED_MEMBER, _STRING, _LABELLED_MEMBER)
)
_labelled_members = re.compile(_LABELLED_MEMBER).finditer
_then_content = probe(rb"""["']?>(?=[^<])|</\w++>\s*+<(?i:value|string)>""")
_then_part = probe(rb'"\r?\n\r?\n')


class Prose:
    def __init__(self, text: bytes, names: Names, budget: Budget) -> None:
        self.text = text
        self.names = names
        self.budget = budget
        self.values = Values(text, budget)

    def secrets(self, mentions: Finder) -> Iterator[Span]:
        position = 0
        while mention := mentions(self.text, position):
            self.budget.spend(14)
            start, end = self._name_at(mention[0])
            position = max(end, mention[0] + 1)
            if span := self._assigned(start) or self._announced(start, end):
                position = max(position, span[1])
                yield span

    def _name_at(self, position: int) -> tuple[int, int]:
        rest = _rest_of_name(self.text, position)
        end = rest.end() if rest else position
        if self.text.startswith(b"<", position):
            return position + 1, end
        head = before(self.text, position, _MAX_NAME)
        return position - len(head) + len(head.rstrip(_NAME_BYTES)), end

    def _assigned(self, start: int) -> Span | None:
        head = before(self.text, start, _MAX_NAME)
        opening = head.rstrip(_NOT_QUOTE_OR_SIGN)
        quote = start - len(head) + len(opening) - 1
        found = _assignment(self.text, quote) if opening.endswith((b'"', b"'")) else None
        if not (found := found or _assignment(self.text, start)):
            return None
        name, previous = found["quoted"] or found["name"], found["previous"]
        if self.names.is_secret(name) or (previous and self.names.ends_in_secret(previous + b" " + name)):
            return self._value(found, name)
        return None

    def _value(self, assignment: re.Match[bytes] | None, name: bytes) -> Span | None:
        span = assignment and self.values.after(assignment, name)
        return span if span and not is_harmless(name, self.text[span[0] : span[1]]) else None

    def _announced(self, start: int, end: int) -> Span | None:
        """A secret that follows its name in some other way than after a sign."""
        name = self.text[start:end]
        if not self.names.is_secret(name.rpartition(b":")[2]):
            return self._after_two_words(start, end)
        head = before(self.text, start, _MAX_NAME)
        span = (
            self._adjacent(head, name, end)
            or self._in_element(head, start)
            or self._labelled(head, name, end)
        )
        return span if span and not is_harmless(name, self.text[span[0] : span[1]]) else None

    def _after_two_words(self, start: int, end: int) -> Span | None:
        """As in `Invalid API key provided: x`."""
        second = _rest_of_name(self.text, end + 1) if self.text.startswith(b" ", end) else None
        if not second or not self.names.ends_in_secret(self.text[start : second.end()]):
            return None
        found = _then_token(self.text, second.end())
        return found and (found.end(), _password_value(self.text, found.end()), BARE)

    def _adjacent(self, head: bytes, name: bytes, end: int) -> Span | None:
        text = self.text
        if name.startswith(b"--") and (found := _then_argument(text, end)):
            if found[0].endswith((b'"', b"'")):
                return self.values.in_quotes(found.end() - 1)
            return found.end(), _option_value(text, found.end()), BARE
        if head.endswith((b'"', b"'")):
            found = _rest_of_pair(text, end) if _opens_pair(head[-5:]) else None
            return found and self.values.in_quotes(found.end())
        if (found := _then_quote(text, end)) and self.names.ends_in_secret(name):
            return self.values.in_quotes(found.end())
        if found := _then_aside(text, end):
            return self.values.in_quotes(found.end())
        if found := (_is_password(name) and _then_password(text, end)) or _then_token(text, end):
            return found.end(), _password_value(text, found.end()), BARE
        return None

    def _in_element(self, head: bytes, start: int) -> Span | None:
        _, bracket, prefix = head.rpartition(b"<")
        is_tag = bracket and (not prefix or prefix.endswith(b":"))
        found = _element(self.text, start - len(prefix) - 1) if is_tag else None
        if not found or found.end() <= start:
            return None
        end = self.text.find(b"</%s>" % found[1], found.end())
        if end < 0:
            self.budget.spend((len(self.text) - start) // 500)
            end = _element_text(self.text, found.end())
        return found.end(), end, BARE

    def _labelled(self, head: bytes, name: bytes, end: int) -> Span | None:
        """As in `{'name': 'password', 'value': 'x'}`, in either order."""
        text = self.text
        self.budget.spend(len(head) // 16)
        if not _ends_in_label(head) or not self.names.labels_secret(name):
            return None
        if found := _then_content(text, end):
            return found.end(), _element_content(text, found.end()), BARE
        if found := _then_part(text, end):
            return found.end(), line_end(text, found.end()), BARE
        self.budget.spend(60)
        if found := _until_labelled(text, end):
            return self._value(_assignment(text, found.end()), name)
        earlier = before(text, end)
        opening = max(earlier.rfind(b"{"), earlier.rfind(b"<"))
        first = max(opening if opening >= 0 else earlier.rfind(b"\n"), earlier.rfind(b"}"), 0)
        self.budget.spend(60)
        members = list(_labelled_members(text, end - len(earlier) + first, end))
        return self._value(_assignment(text, members[-1].start()), name) if members else None
