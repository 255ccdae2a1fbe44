"""Stretches of decoded text, and how the masks found in them get back into the original bytes."""

from array import array
from bisect import bisect_right

from errors.base.masking.escapes import Escapes

MASK = "[masked]"
BARE = MASK.encode()
QUOTED = b'"%s"' % BARE

# Secrets shorter than this turn up by chance, so their echoes count only as whole words, outside identifiers.
DISTINCTIVE = 8

# What a slot holds.
TEXT, IDENTIFIER, NUMBER = range(3)

# Where a text comes from. An error's text may quote values; the request shows which of them are harmless.
# What is unpacked from an unreadable body is only searched for secrets, and never shown.
ERROR, REQUEST, UNPACKED = range(3)

Span = tuple[int, int, bytes]


class Region:
    """`text` is what `parent.text[start:end]` means once `escapes` are undone."""

    __slots__ = (
        "bounds",
        "end",
        "escapes",
        "kind",
        "origin",
        "parent",
        "slot_kinds",
        "spans",
        "start",
        "text",
    )

    def __init__(
        self,
        text: bytes,
        kind: int = TEXT,
        parent: "Region | None" = None,
        start: int = 0,
        end: int = 0,
        escapes: Escapes | None = None,
    ) -> None:
        self.text = text
        self.kind = kind
        self.origin: int = parent.origin if parent else ERROR
        self.parent = parent
        self.start = start
        self.end = end
        self.escapes = escapes
        self.spans: list[Span] = []
        self.slot_kinds: bytearray | None = None

    def use_slots(self) -> None:
        """From now on echoes count only inside slots, so that masking one cannot break the syntax."""
        self.bounds = array("q")
        self.slot_kinds = bytearray()

    def mask_whole(self) -> None:
        self.spans = [(0, len(self.text), BARE)] if self.text else []
        self.use_slots()

    @property
    def takes_echoes(self) -> bool:
        return self.origin != UNPACKED and (self.slot_kinds is None or len(self.slot_kinds) > 0)

    def add_slot(self, start: int, end: int, kind: int) -> None:
        if self.slot_kinds is not None:
            self.bounds.append(start)
            self.bounds.append(end)
            self.slot_kinds.append(kind)

    def add_echo(self, start: int, end: int, *, distinctive: bool) -> None:
        kind, first, last = self.kind, 0, len(self.text)
        if self.slot_kinds is not None:
            index = bisect_right(self.bounds, start)
            if index % 2 == 0:
                return
            kind = self.slot_kinds[index // 2] or kind
            first, last = self.bounds[index - 1], self.bounds[index]
        if end > last or (kind != TEXT and not distinctive):
            return
        self.spans.append((first, last, QUOTED) if kind == NUMBER else (start, end, BARE))

    def hand_up(self) -> None:
        """Give the parent this region's masks, at the parent's offsets and in its spelling."""
        if self.parent is None:
            return
        spans = self._merged()
        if self.escapes:
            spelled = self.parent.text[self.start : self.end]
            offsets = self.escapes.locate(spelled, (offset for span in spans for offset in span[:2]))
            spans = [(next(offsets), next(offsets), self.escapes.spell(span[2])) for span in spans]
        self.spans = []
        self.parent.spans += [(self.start + start, self.start + end, mask) for start, end, mask in spans]

    def masked(self) -> bytes:
        if not self.spans:
            return self.text
        pieces, position = [], 0
        for start, end, mask in self._merged():
            pieces += [self.text[position:start], mask]
            position = end
        pieces.append(self.text[position:])
        return b"".join(pieces)

    def _merged(self) -> list[Span]:
        merged: list[Span] = []
        for start, end, mask in sorted(self.spans, key=lambda span: (span[0], -span[1], -len(span[2]))):
            if not merged or start > merged[-1][1]:
                merged.append((start, end, mask))
            elif end > merged[-1][1]:
                merged[-1] = (merged[-1][0], end, merged[-1][2])
        return merged
