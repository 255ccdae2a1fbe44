"""Secrets in a well-formed JSON document, masked so that it stays well-formed."""

import re
from collections.abc import Iterator
from typing import Protocol

from errors.base import jsontext
from errors.base.masking.escapes import JSON_STRING, Escapes, has_layers, to_text
from errors.base.masking.gate import Rules
from errors.base.masking.literals import Value
from errors.base.masking.names import is_harmless, is_label, is_labelled, squash
from errors.base.masking.regions import BARE, DISTINCTIVE, IDENTIFIER, NUMBER, QUOTED, TEXT, Region
from errors.base.masking.shapes import is_card_number
from errors.base.masking.sql import PARAMETER_NAMES

_NAME, _STRING, _NUMBER, _OPEN, _CLOSE = 2, 1, 3, 4, 5
# Brackets of arrays are left out: a member belongs to the nearest object.
_tokens = re.compile(
    rb'[^"{}\d-]*+(?:"([^"\\]*+(?:\\.[^"\\]*+)*+)"(\s*+:\s*+)?|([\d-][\d.eE+-]*+)|(\{)|(\})|\Z)'
).finditer
_scalar = re.compile(rb"%s|[\w.+-]++" % jsontext.STRING).match
_opens_pair = re.compile(rb'[\[,]\s*+\[\s*+"\Z').search
_rest_of_pair = re.compile(rb'"\s*+,\s*+(?=%s\s*+\])' % jsontext.STRING).match
_needs_decoding = re.compile(rb"[\\%]").search
_names_user = re.compile(rb"(?i)user[-_.]?id").fullmatch
_PARAMETERS = frozenset([*PARAMETER_NAMES.split(b"|"), b"values"])
# In any layer of escaping.
may_hold_parameters = re.compile(rb'(?:%s)["\\%%]' % b"|".join(sorted(_PARAMETERS))).search
# With a number beside it, such a label names a kind of payment.
_PAYMENT_TYPES = frozenset([b"auth", b"authorization", b"token", b"tokens"])
_HARMLESS = frozenset([b"null", b"true", b"false", b'""', b"[]", b"{}", QUOTED])


class Scanning(Protocol):
    """What a document needs of the Scan that met it, since its strings may hold text of any syntax."""

    rules: Rules
    ids: set[bytes]
    extra: Region | None
    secret_variables: set[bytes]
    saw_sql: bool

    def child(self, parent: Region, start: int, end: int, escapes: Escapes, kind: int = ...) -> Region: ...
    def read(self, region: Region, layer: int) -> None: ...
    def read_identity(self, region: Region) -> None: ...
    def weigh(self, region: Region, value: Value) -> None: ...
    def hide(self, region: Region, start: int, end: int, mask: bytes) -> None: ...
    def remember(self, secret: bytes) -> None: ...


def read_json(scan: Scanning, region: Region, layer: int) -> None:
    region.use_slots()
    reader = _Reader(scan, region, layer)
    hidden_until = 0
    for start in sorted(reader.secret_starts()):
        if start >= hidden_until:
            hidden_until = _hide_value(scan, region, start)


def _value_at(text: bytes, start: int) -> bytes:
    """A scalar, or the bracket that opens a container."""
    scalar = _scalar(text, start)
    return scalar[0] if scalar else text[start : start + 1]


def _hide_value(scan: Scanning, region: Region, start: int) -> int:
    scalar = _scalar(region.text, start)
    end = scalar.end() if scalar else jsontext.value_end(region.text, start)
    value = region.text[start:end]
    if value in _HARMLESS:
        return end
    if value.startswith(b'"'):
        region.spans.append((start + 1, end - 1, BARE))
        scan.remember(JSON_STRING.decode(value[1:-1]))
    else:
        scan.hide(region, start, end, QUOTED)
    return end


class _Reader:
    def __init__(self, scan: Scanning, region: Region, layer: int) -> None:
        self.scan = scan
        self.region = region
        self.layer = layer
        self.has_ids = region is scan.extra
        self.starts: list[int] = []
        # For {"name": "password", "value": "x"}, in either order. An object is known by where it starts.
        self.objects = [0]
        self.member = b""
        self.user_object = -1
        self.labels: dict[int, bytes] = {}
        self.values: list[tuple[int, int]] = []
        # Sorted names put a statement's parameters before it.
        self.parameters: list[Value] = []

    def secret_starts(self) -> list[int]:
        for token in _tokens(self.region.text):
            kind = token.lastindex
            if kind == _NAME:
                self._name(token)
            elif kind in (_STRING, _NUMBER) and self.has_ids and self._is_user_id():
                self._user_id(token, kind)
            elif kind == _STRING:
                self._string(token)
            elif kind == _NUMBER:
                self._number(token)
            elif kind == _OPEN:
                self.objects.append(token.end())
                if self.member == b"user":
                    self.user_object = token.end()
            elif kind == _CLOSE:
                self.objects.pop()
                self.member = b""
        if self.scan.saw_sql:
            for value in self.parameters:
                self.scan.weigh(self.region, value)
        return [*self.starts, *self._labelled(), *self._variables()]

    def _is_user_id(self) -> bool:
        """A phone's log has no field for its user, so apps name them among the extra members."""
        return bool(_names_user(self.member)) or (
            self.member == b"id" and self.objects[-1] == self.user_object
        )

    def _user_id(self, token: re.Match[bytes], kind: int) -> None:
        self.scan.ids.add(JSON_STRING.decode(token[kind]))
        if kind == _STRING:
            self.scan.read_identity(self.scan.child(self.region, *token.span(kind), JSON_STRING))

    def _labelled(self) -> Iterator[int]:
        for owner, start in self.values:
            if (label := self.labels.get(owner)) is not None:
                value = _value_at(self.region.text, start)
                if not (
                    is_harmless(label, value) or (label.lower() in _PAYMENT_TYPES and value[:1].isdigit())
                ):
                    yield start

    def _variables(self) -> Iterator[int]:
        """The values of GraphQL variables that a query passes to a secret argument."""
        if variables := self.scan.secret_variables:
            for token in _tokens(self.region.text):
                if token.lastindex == _NAME and token[1] in variables:
                    yield token.end()

    def _name(self, token: re.Match[bytes]) -> None:
        name, value_start = token[1], token.end()
        if b"\\" in name:
            name = JSON_STRING.decode(name)
        self.member = name
        if self.scan.rules.names.is_secret(name):
            if not is_harmless(name, _value_at(token.string, value_start)):
                self.starts.append(value_start)
            # The name stays readable even if the password is "password".
            if squash(to_text(name)).isalpha():
                return
        if is_labelled(name):
            self.values.append((self.objects[-1], value_start))
        if len(name) >= DISTINCTIVE:
            self._look_inside(token, IDENTIFIER)

    def _string(self, token: re.Match[bytes]) -> None:
        content = self._look_inside(token, TEXT)
        if self.member in _PARAMETERS:
            self.parameters.append(Value(b"", *token.span(1)))
        if content is None:
            return
        labels_secret, (start, end) = self.scan.rules.names.labels_secret, token.span(1)
        if self.member and is_label(self.member) and labels_secret(content):
            self.labels[self.objects[-1]] = content
        if (
            b"[" in token[0]
            and (rest := _rest_of_pair(token.string, end))
            and _opens_pair(token.string, max(start - 80, 0), start)
            and labels_secret(content)
        ):
            self.starts.append(rest.end())

    def _number(self, token: re.Match[bytes]) -> None:
        number = token[_NUMBER]
        if len(number) < DISTINCTIVE and not self.scan.rules.patterns:
            return
        start, end = token.span(_NUMBER)
        self.region.add_slot(start, end, NUMBER)
        is_card = number.isdigit() and is_card_number(number)
        if is_card or (
            number != b"-" and any(pattern.search(number) for pattern in self.scan.rules.patterns)
        ):
            self.starts.append(start)

    def _look_inside(self, token: re.Match[bytes], kind: int) -> bytes | None:
        """A string's decoded content if it needed a closer look. Others are only noted, for echoes."""
        spelled, rules = token[1], self.scan.rules
        start, end = token.span(1)
        is_suspect = rules.patterns or rules.gate(spelled)
        if not (is_suspect or _needs_decoding(spelled)):
            self.region.add_slot(start, end, kind)
            return None
        inside = self.scan.child(self.region, start, end, JSON_STRING, kind)
        if is_suspect or has_layers(inside.text):
            self.scan.read(inside, self.layer + 1)
        return inside.text
