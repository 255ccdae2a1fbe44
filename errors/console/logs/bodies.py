"""Lays out a request body for people."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.html import escape
from django.utils.safestring import SafeString

from errors.base import jsontext
from errors.base.core.text import clean
from errors.base.masking import MASK
from errors.base.masking.formats import format_of
from errors.search.payloads import Part, form_parts

# A page shows this much of any one text; the download has the rest.
SHOWN_CHARACTERS = 100_000
MAX_PARTS = 200
PART_CHARACTERS = 2000

_JSON_NAME = re.compile(r'^( *)("(?:[^"\\]|\\.)*+")(?=: )', re.MULTILINE)


class Shown(NamedTuple):
    html: SafeString
    is_cut: bool


@dataclass(frozen=True)
class Body:
    size: int
    # None for binary data.
    raw: Shown | None = None
    # At most one of these two is set.
    structured: Shown | None = None
    parts: list[Part] | None = None
    more_parts: int = 0


def body_view(payload: bytes, content_type: str) -> Body:
    kind = format_of(payload, content_type) if payload else "text"
    if kind in ("binary", "unreadable"):
        return Body(len(payload))
    # A character takes up to four bytes.
    raw = shown(payload[: 4 * SHOWN_CHARACTERS + 4].decode(errors="replace"))
    if parts := form_parts(payload, content_type):
        first = [
            part._replace(text=part.text and clean(part.text, PART_CHARACTERS)) for part in parts[:MAX_PARTS]
        ]
        return Body(len(payload), raw, parts=first, more_parts=len(parts) - len(first))
    return Body(len(payload), raw, structured_json(payload))


def structured_json(data: bytes) -> Shown | None:
    if len(data) > 2 * SHOWN_CHARACTERS or not jsontext.is_json(data):
        return None
    text = jsontext.pretty(data)
    # The pieces come in threes: other text, an indent, a member's name.
    pieces = _JSON_NAME.split(clean(text, SHOWN_CHARACTERS))
    html = "".join(
        f"<b>{escape(piece)}</b>" if index % 3 == 2 else escape(piece) for index, piece in enumerate(pieces)
    )
    return Shown(_with_marked_masks(html), len(text) > SHOWN_CHARACTERS)


def shown(text: str, *, keep_end: bool = False) -> Shown:
    """A stack trace keeps its end too, which is where Python names the exception."""
    is_cut, half = len(text) > SHOWN_CHARACTERS, SHOWN_CHARACTERS // 2
    kept = f"{text[:half]}\n…\n{text[-half:]}" if is_cut and keep_end else text[:SHOWN_CHARACTERS]
    return Shown(_with_marked_masks(escape(clean(kept))), is_cut)


def _with_marked_masks(html: str) -> SafeString:
    return SafeString(html.replace(MASK, f"<mark>{MASK}</mark>"))
