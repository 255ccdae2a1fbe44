"""Quoted values that have no name. They are shown only if they are evidently harmless."""

import re
from collections.abc import Iterable, Iterator

from errors.base.masking.escapes import ANY
from errors.base.masking.regions import BARE, Region
from errors.base.masking.words import around_cuts

# Each look-up reads the request, so their number and the part read are limited.
_MAX_EVIDENCE = 1 << 16
_MAX_LOOKUPS = 100
_DATE = rb"\d{4}-\d\d-\d\d|\d\d[./]\d\d[./]\d{4}"
_TIME = rb"\d\d:\d\d(?::\d\d(?:\.\d++)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?"
_is_harmless = re.compile(
    rb"(?i:null|none|<?nil>?|true|false|undefined|nan|default)|\[masked\]|\W*+|-\d++|-?\d{1,12}[.,]\d{1,8}"
    rb"|NoneType|string|number|float|bool|boolean|bytes|list|array|dict|object"
    rb"|(?:%s)(?:[ T]%s)?|%s|(?:datetime\.\w++|Decimal)\(.*+" % (_DATE, _TIME, _TIME)
).fullmatch
_MAX_SHORT = 3


def is_evidently_harmless(value: bytes) -> bool:
    """Too short to be a secret, or a constant, a type's name, an amount or a time."""
    if len(value) <= 2 * _MAX_SHORT and len(value.decode(errors="replace")) <= _MAX_SHORT:
        return True
    return value.isascii() and bool(_is_harmless(value))


class Unnamed:
    def __init__(self) -> None:
        self.places: list[tuple[Region, int, int]] = []
        # Values that the log quotes elsewhere under a harmless name.
        self.named: set[bytes] = set()

    def add(self, region: Region, start: int, end: int) -> None:
        if not is_evidently_harmless(region.text[start:end]):
            self.places.append((region, start, end))

    def mask(self, shown: Iterable[bytes]) -> Iterator[bytes]:
        """Masks and returns the values that stand in none of the `shown` texts."""
        evidence = b"\0".join([*(text[:_MAX_EVIDENCE] for text in shown), *self.named])
        evidence = b"\0".join({evidence, ANY.decode(evidence), ANY.decode(evidence.replace(b"+", b" "))})
        verdicts: dict[bytes, bool] = {}

        def is_shown(part: bytes) -> bool:
            if part not in verdicts and len(verdicts) < _MAX_LOOKUPS:
                verdicts[part] = part in evidence or ANY.decode(part).replace(b"''", b"'") in evidence
            return part in self.named or verdicts.get(part, False)

        for region, start, end in self.places:
            value = region.text[start:end]
            if not all(is_shown(part.strip()) for part in around_cuts(value)):
                region.spans.append((start, end, BARE))
                yield value
