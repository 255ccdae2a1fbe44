"""One search for secrets over the parts of a report, down through every layer of escaping."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from errors.base import jsontext
from errors.base.masking.budget import Budget, OverBudget
from errors.base.masking.credentials import parts_of
from errors.base.masking.echoes import Echoes
from errors.base.masking.escapes import ANY, Escapes, has_layers
from errors.base.masking.gate import NAMED, QUOTING, Rules
from errors.base.masking.harmless import MAX_TEXT_BYTES
from errors.base.masking.json_documents import may_hold_parameters, read_json
from errors.base.masking.literals import Cursor, Value
from errors.base.masking.names import is_harmless, is_vague
from errors.base.masking.prose import Prose
from errors.base.masking.quotations import quoted_values, refused_strings
from errors.base.masking.regions import BARE, ERROR, IDENTIFIER, REQUEST, TEXT, Region
from errors.base.masking.shapes import CARD, SHAPES
from errors.base.masking.tables import secret_cells
from errors.base.masking.unnamed import Unnamed
from errors.base.masking.words import around_cuts, is_opaque, is_plain, looks_random

# JSON in a URL in JSON in a repr is four layers.
_MAX_LAYERS = 6
# RE2 is linear for one search, but with a pattern such as `a*b|a` each search reads to the end of the text.
_MAX_MATCHES = 1000
_starts_container = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?=[\[{])").match
_inner_values = re.compile(
    rb"""(?:"((?:[^"\\]|\\.)*+)"?|'((?:[^'\\]|\\.)*+)'?)(\s*+:)?|(\d{4,}+)|>([^<>]++)<|CDATA\[([^\]]*+)""",
    re.DOTALL,
).findall
# A set of more no longer fits the processor's cache, and each then costs several times as much.
MAX_BODY_SECRETS = 20_000
_MAX_IDENTITY = 4096
_is_id = re.compile(rb"[^\s=\"'{}]*+").fullmatch
_long_words = re.compile(rb"[\w\x80-\xff]{8,}+").findall
_NOT_VALUES = frozenset(b"null none nil true false default ...".split())


class _TooManySecretsError(Exception):
    pass


class Scan:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.secrets: set[bytes] = set()
        # What stood inside a secret object, or in a cookie. Some of it is no secret, such as the user's id.
        self.enclosed: set[bytes] = set()
        self.secret_variables: set[bytes] = set()
        self.saw_sql = False
        # What the log is known by, and the object of its unknown members.
        self.ids: set[bytes] = set()
        self.extra: Region | None = None
        # False once some text was masked without being searched, so that its secrets are not known.
        self.read_all = True
        self._budget = Budget()
        self._max_secrets = math.inf
        self._unnamed = Unnamed()
        self._regions: list[Region] = []
        # Regions that hold no secret of their own, with their layers. They are read only to find echoes.
        self._put_off: list[tuple[Region, int]] = []
        self._may_put_off = not rules.patterns

    def root(self, text: bytes, kind: int = TEXT, origin: int = ERROR) -> Region:
        region = Region(text, kind)
        region.origin = origin
        self._regions.append(region)
        return region

    def child(
        self, parent: Region, start: int, end: int, escapes: Escapes | None = None, kind: int = TEXT
    ) -> Region:
        spelled = parent.text[start:end]
        text = escapes.decode(spelled) if escapes else spelled
        region = Region(text, kind or parent.kind, parent, start, end, escapes if text != spelled else None)
        self._regions.append(region)
        return region

    def read_identity(self, region: Region) -> None:
        """An id is masked only if it is unmistakably a credential, and never as an echo."""
        region.use_slots()
        hints = self.rules.gate(region.text) or ()
        if not _is_id(region.text):
            first, could_put_off = len(self._regions), self._may_put_off
            self._may_put_off = False
            self.read(region)
            self._may_put_off = could_put_off
            for layer in self._regions[first:]:
                layer.use_slots()
        elif any(hint < CARD for hint in hints):
            self._budget.grant(len(region.text))
            with self._or_masked_whole(region):
                self._read_shapes(region, [hint for hint in hints if hint != CARD])

    def read(self, region: Region, layer: int = 0) -> None:
        """Look for secrets in text of unknown syntax."""
        text, harmless = region.text, self.rules.harmless
        if not self._may_put_off or self._has_found() or (self.saw_sql and may_hold_parameters(text)):
            self._search(region, layer)
            return
        key = (text, layer, region is self.extra)
        is_recurring = region.origin == ERROR and len(text) <= MAX_TEXT_BYTES
        if is_recurring and (has_sql := harmless.has_sql.get(key)) is not None:
            self.saw_sql |= has_sql
            self._put_off.append((region, layer))
        elif hints := self.rules.gate(text):
            saw_sql, self.saw_sql = self.saw_sql, False
            self._search(region, layer, hints)
            if is_recurring and not self._has_found():
                harmless.add(key, has_sql=self.saw_sql)
            self.saw_sql |= saw_sql
        elif has_layers(text):
            self._put_off.append((region, layer))

    def _has_found(self) -> bool:
        return bool(self.secrets or self._unnamed.places or self.secret_variables or not self.read_all)

    def _catch_up(self) -> None:
        self._may_put_off = False
        for region, layer in self._put_off:
            # As it was when the region was put off.
            self.saw_sql, self.secret_variables = False, set()
            self._search(region, layer)

    def _search(self, region: Region, layer: int, hints: list[int] | None = None) -> None:
        text = region.text
        if (
            layer < _MAX_LAYERS
            and (opening := _starts_container(text))
            and text.rstrip().endswith((b"]", b"}"))
            and jsontext.is_json(text[opening.end() :])
        ):
            read_json(self, region, layer)
            if region.origin == ERROR and b'"loc"' in text:
                self._budget.grant(len(text))
                with self._or_masked_whole(region):
                    for value in refused_strings(Cursor(text, self._budget)):
                        self.weigh(region, value)
            return
        hints = hints or self.rules.gate(text)
        has_escapes = layer < _MAX_LAYERS and ANY.occur_in(text)
        if not (hints or has_escapes or self.rules.patterns):
            return
        if region.escapes is not ANY:
            self._budget.grant(len(text))
        with self._or_masked_whole(region):
            if hints:
                self._read_prose(region, hints)
            for pattern in self.rules.patterns:
                self._hide_matches(region, pattern)
            if has_escapes:
                self._budget.spend((text.count(b"\\") + text.count(b"%")) // 2 + len(text) // 30)
                self.read(self.child(region, 0, len(text), ANY), layer + 1)

    @contextmanager
    def limiting_secrets(self, body: Region) -> Iterator[None]:
        """A body that holds too many is masked whole."""
        self._max_secrets = len(self.secrets) + MAX_BODY_SECRETS
        try:
            yield
        except _TooManySecretsError:
            body.mask_whole()
            self.read_all = False
        finally:
            self._max_secrets = math.inf

    @contextmanager
    def _or_masked_whole(self, region: Region) -> Iterator[None]:
        try:
            yield
        except OverBudget:
            region.mask_whole()
            self.read_all = False

    def _read_shapes(self, region: Region, hints: list[int]) -> None:
        for hint in hints:
            if hint < NAMED:
                for start, end in SHAPES[hint].find(region.text, self._budget):
                    self._hide_found(region, start, end)

    def _read_prose(self, region: Region, hints: list[int]) -> None:
        text, names = region.text, self.rules.names
        self._read_shapes(region, hints)
        if NAMED in hints:
            prose = Prose(text, names, self._budget)
            for span in prose.secrets(self.rules.mentions):
                self._hide_found(region, *span)
            self.secret_variables |= prose.values.secret_variables
            for bounds in secret_cells(text, names, self._budget):
                self._hide_found(region, *bounds)
        # In a request, only a secret's name makes a quoted value worth reading.
        if QUOTING in hints and (region.origin == ERROR or NAMED in hints):
            cursor = Cursor(text, self._budget)
            for value in quoted_values(cursor):
                self._budget.spend(4 + (value.end - value.start) // 4)
                self.weigh(region, value)
            self.saw_sql |= cursor.saw_sql

    def weigh(self, region: Region, value: Value) -> None:
        """Decide on a quoted value by its name, or put the decision off until the request is masked."""
        name, start, end = value
        text = region.text[start:end]
        if self.rules.names.labels_secret(name) and not is_harmless(name, text):
            if text.lower() not in _NOT_VALUES:
                self.hide(region, start, end)
        elif not (is_vague(name) or looks_random(around_cuts(text, 1)[0].strip())):
            self._unnamed.named.add(text)
        elif region.origin == ERROR:
            self._unnamed.add(region, start, end)

    def _hide_matches(self, region: Region, pattern: Any) -> None:
        for count, found in enumerate(pattern.finditer(region.text)):
            if count == _MAX_MATCHES:
                region.spans.append((found.start(), len(region.text), BARE))
                return
            self.hide(region, *found.span())

    def _hide_found(self, region: Region, start: int, end: int, mask: bytes = BARE) -> None:
        # A long secret is much work for the search for echoes, and a list of secrets more so.
        self._budget.spend(4 + (end - start) * (3 if region.text[start : start + 1] in b"{[(<" else 1) // 2)
        self.hide(region, start, end, mask)
        # Where an unquoted value ends is a guess: the secret may be its first word alone.
        first, space, _ = region.text[start:end].partition(b" ")
        if space and region.text[start - 1 : start] not in b"\"'" and (len(first) > 6 or not is_plain(first)):
            self.enclosed.add(first)

    def hide(self, region: Region, start: int, end: int, mask: bytes = BARE) -> None:
        value = region.text[start:end]
        if not value or value == BARE:
            return
        region.spans.append((start, end, mask))
        self.remember(value)
        if value.lstrip().startswith((b"{", b"[", b"(", b"<")):
            self.secrets.add(value.strip(b"()"))
            for double, single, is_name, *others in set(_inner_values(value)):
                if not is_name and (inner := double or single or b"".join(others).strip()):
                    self.enclosed.update((inner, *parts_of(inner)))

    def remember(self, secret: bytes) -> None:
        if secret and secret != BARE:
            self.secrets.add(secret)
            self.enclosed.update(parts_of(secret))
            if len(self.secrets) > self._max_secrets:
                raise _TooManySecretsError

    def finish(self, known: Iterable[bytes]) -> None:
        """Add the echoes, and bring every mask up to its root."""
        if not ((known := set(known)) or self.enclosed or self._has_found()):
            self._hand_up()
            return
        self._catch_up()
        identity = b"\0".join(self.ids)[:_MAX_IDENTITY]
        secrets = self.secrets | self.enclosed.union(known).difference(self.ids)
        Echoes(secrets, identity).mark(self._regions)
        self._hand_up()
        if self._unnamed.places or not self.read_all:
            self._mask_doubtful(identity)
            self._hand_up()

    def _mask_doubtful(self, identity: bytes) -> None:
        shown = [each.masked() for each in self._regions if each.origin == REQUEST and each.parent is None]
        errors = [each for each in self._regions if each.origin == ERROR and each.kind != IDENTIFIER]
        doubtful = set(self._unnamed.mask([*shown, identity]))
        if not self.read_all:
            words = {word for each in errors if each.takes_echoes for word in _long_words(each.text)}
            doubtful.update(word for word in words if word not in identity)
        Echoes([value for value in doubtful if is_opaque(value)], identity).mark(errors)

    def _hand_up(self) -> None:
        for region in reversed(self._regions):
            if region.spans:
                region.hand_up()
