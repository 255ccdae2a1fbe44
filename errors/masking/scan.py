"""One search for secrets over the parts of a report, down through every layer of escaping."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from errors import jsontext
from errors.masking.credentials import parts_of
from errors.masking.echoes import mark_echoes
from errors.masking.escapes import ANY, Escapes
from errors.masking.gate import NAMED, Gate
from errors.masking.json_documents import read_json
from errors.masking.names import Names
from errors.masking.prose import named_secrets
from errors.masking.regions import BARE, TEXT, Region
from errors.masking.shapes import SHAPES

# JSON in a URL in JSON in a repr is four layers.
_MOST_LAYERS = 6
# RE2 is linear for one search, but with a pattern such as `a*b|a` each search reads to the end of the text.
_MOST_MATCHES = 1000
_starts_container = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?=[\[{])").match
_inner_values = re.compile(
    rb"""(?:"((?:[^"\\]|\\.)*+)"?|'((?:[^'\\]|\\.)*+)'?)(\s*+:)?|(\d{4,}+)|>([^<>]++)<|CDATA\[([^\]]*+)""",
    re.DOTALL,
).findall


class Rules(NamedTuple):
    names: Names
    gate: Gate
    patterns: Sequence[Any]


class Scan:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.secrets: set[bytes] = set()
        self._regions: list[Region] = []

    def root(self, text: bytes, kind: int = TEXT) -> Region:
        region = Region(text, kind)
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

    def read(self, region: Region, layer: int = 0) -> None:
        """Look for secrets in text of unknown syntax."""
        text = region.text
        if (
            layer < _MOST_LAYERS
            and (opening := _starts_container(text))
            and jsontext.is_json(text[opening.end() :])
        ):
            read_json(self, region, layer)
            return
        for hint in self.rules.gate(text) or ():
            if hint < NAMED:
                for start, end in SHAPES[hint].find(text):
                    self.hide(region, start, end)
            elif hint == NAMED:
                for start, end, mask in named_secrets(text, self.rules.names):
                    self.hide(region, start, end, mask)
        for pattern in self.rules.patterns:
            self._hide_matches(region, pattern)
        if layer < _MOST_LAYERS and ANY.occur_in(text):
            self.read(self.child(region, 0, len(text), ANY), layer + 1)

    def _hide_matches(self, region: Region, pattern: Any) -> None:
        for count, found in enumerate(pattern.finditer(region.text)):
            if count == _MOST_MATCHES:
                region.spans.append((found.start(), len(region.text), BARE))
                return
            self.hide(region, *found.span())

    def hide(self, region: Region, start: int, end: int, mask: bytes = BARE) -> None:
        value = region.text[start:end]
        if not value or value == BARE:
            return
        region.spans.append((start, end, mask))
        self.remember(value)
        if value.lstrip().startswith((b"{", b"[", b"(", b"<")):
            self.secrets.add(value.strip(b"()"))
            for double, single, is_name, *others in _inner_values(value):
                if not is_name:
                    self.remember(double or single or b"".join(others).strip())

    def remember(self, secret: bytes) -> None:
        if secret and secret != BARE:
            self.secrets.add(secret)
            self.secrets.update(parts_of(secret))

    def finish(self, known: Iterable[bytes]) -> None:
        """Add the echoes, and bring every mask up to its root."""
        mark_echoes(self._regions, self.secrets.union(known))
        for region in reversed(self._regions):
            if region.spans:
                region.hand_up()
