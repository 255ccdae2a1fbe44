"""An editable view of JSON that keeps its spelling, with the masked spelling carried alongside."""

from dataclasses import dataclass

from django.utils.translation import gettext

from errors.base import jsontext
from errors.base.masking import MASK

_QUOTED_MASK = f'"{MASK}"'.encode()
_BOM = b"\xef\xbb\xbf"
# In bytes read or written; some seconds of work.
_MAX_WORK = 100_000_000
_WORK_PER_ITEM = 8


class NotApplicable(ValueError):  # noqa: N818
    """This payload cannot be fixed this way. The reason never quotes the payload's values."""


class Budget:
    """Stops a few steps over a large payload from tying up a worker."""

    def __init__(self) -> None:
        self._left = _MAX_WORK

    def spend(self, *, size: int = 0, items: int = 0) -> None:
        self._left -= size + items * _WORK_PER_ITEM
        if self._left < 0:
            raise NotApplicable(gettext("the fix takes too much work on this payload"))


@dataclass(slots=True, eq=False)
class Item:
    """A member or an array item, with the whitespace around it. An array item has no key and no colon."""

    node: "Node"
    key: bytes = b""
    shown_key: bytes = b""
    name: str = ""
    colon: bytes = b""
    before: bytes = b""
    after: bytes = b""


@dataclass(slots=True, eq=False)
class Node:
    """A value as it is (`raw`) and as people may see it (`shown`). Once opened, its items speak for it."""

    raw: bytes
    shown: bytes
    items: list[Item] | None = None
    tail: bytes = b""

    @property
    def is_masked(self) -> bool:
        return self.shown == _QUOTED_MASK and self.raw != _QUOTED_MASK

    @property
    def is_array(self) -> bool:
        return self.shown.startswith(b"[")

    @property
    def is_object(self) -> bool:
        return self.shown.startswith(b"{")

    def open(self, budget: Budget) -> list[Item]:
        """Refusals depend only on the masked spelling, so they tell nothing about a secret."""
        if self.items is None:
            if not (self.is_array or self.is_object):
                raise NotApplicable(
                    gettext("it leads into a masked value") if self.is_masked else gettext("no such path")
                )
            budget.spend(size=len(self.raw))
            items, self.tail = _split(self.raw)
            if self.shown != self.raw:
                _attach_shown(self, items)
            self.items = items
        budget.spend(items=len(self.items))
        return self.items

    def closed(self, budget: Budget) -> "Node":
        """A copy with every edit written out."""
        pieces = self._pieces()
        raw, shown = b"".join([piece[0] for piece in pieces]), b"".join([piece[1] for piece in pieces])
        budget.spend(size=len(raw))
        return Node(raw, shown)

    def _pieces(self) -> list[tuple[bytes, bytes]]:
        pieces = []
        pending: list[Node | tuple[bytes, bytes]] = [self]
        while pending:
            next_up = pending.pop()
            if isinstance(next_up, tuple):
                pieces.append(next_up)
            elif next_up.items is None:
                pieces.append((next_up.raw, next_up.shown))
            else:
                pieces.append((next_up.raw[:1],) * 2)
                ending = next_up.tail + next_up.raw[-1:]
                if not next_up.items:
                    pieces.append((ending, ending))
                for item in reversed(next_up.items):
                    trailing = item.after + ending
                    leading = (item.before + item.key + item.colon, item.before + item.shown_key + item.colon)
                    pending += [(trailing, trailing), item.node, leading]
                    ending = b","
        return pieces


class Document:
    def __init__(self, original: bytes, masked: bytes) -> None:
        raw, shown = bare(original), bare(masked)
        if not jsontext.is_json(shown) or (raw != shown and not jsontext.is_json(raw)):
            raise NotApplicable(gettext("the payload is not JSON"))
        self.root = Node(raw, shown)
        self._leading, _, self._trailing = original.partition(raw)

    def written(self, budget: Budget) -> tuple[bytes, bytes]:
        root = self.root.closed(budget)
        return self._leading + root.raw + self._trailing, self._leading + root.shown + self._trailing


def bare(document: bytes) -> bytes:
    return document.removeprefix(_BOM).strip(b" \t\r\n")


def holds_mask(document: bytes) -> bool:
    """For well-formed JSON, however its strings spell the mask."""
    if MASK.encode() in document:
        return True
    return b"\\u00" in document and any(
        MASK in jsontext.text(document[start:end]) for _, start, end in jsontext.tokens(document)
    )


def _split(container: bytes) -> tuple[list[Item], bytes]:
    items = []
    position, last = 1, len(container) - 1
    while (start := jsontext.skip_space(container, position)) < last:
        before, key, colon = container[position:start], b"", b""
        end = jsontext.value_end(container, start)
        if container.startswith(b"{"):
            key = container[start:end]
            start = jsontext.skip_space(container, jsontext.skip_space(container, end) + 1)
            colon, end = container[end:start], jsontext.value_end(container, start)
        value, comma = container[start:end], jsontext.skip_space(container, end)
        after = container[end:comma] if comma < last else b""
        items.append(Item(Node(value, value), key, key, jsontext.text(key), colon, before, after))
        position = comma + 1 if comma < last else end
    return items, container[position:last]


def _attach_shown(node: Node, items: list[Item]) -> None:
    shown_items, _ = _split(node.shown)
    if node.raw[:1] != node.shown[:1] or len(shown_items) != len(items):
        raise NotApplicable(gettext("the masked copy does not match the payload"))
    for item, shown in zip(items, shown_items, strict=True):
        item.node.shown, item.shown_key, item.name = shown.node.raw, shown.key, shown.name
