"""Applying a fix: RFC 6902, and field operations for many payloads at once."""

import re
from dataclasses import dataclass
from enum import StrEnum

from django.utils.translation import gettext

from replay.fixes.equality import equal
from replay.fixes.places import Place, find_places, give_name, member_place
from replay.fixes.steps import Step, parse_steps
from replay.fixes.tree import Budget, Document, Item, Node, NotApplicable

# What one fix may add to one payload. Each `copy` can double it.
MAX_GROWTH_BYTES = 10 << 20

_WITH_WILDCARDS = frozenset(["remove", "set", "rename", "first", "to_string"])
_needs_escape = re.compile(rb'["\\\x00-\x1f]')


class Loss(StrEnum):
    """Data of a payload that a fix discards, the least expected first."""

    LIST_ITEMS = "fix_drops_items"
    VALUE = "fix_overwrites"
    FIELD = "fix_removes"


@dataclass(frozen=True, slots=True)
class Fix:
    steps: tuple[Step, ...]

    def apply_masked(
        self, original: bytes, masked: bytes, losses: set[Loss] | None = None
    ) -> tuple[bytes, bytes]:
        """The fixed body and its masked view. All steps apply, or none.

        Whatever they do not touch keeps its bytes. A mask follows its value, and no step can look behind it.
        What they discard is added to `losses`.
        """
        if not self.steps:
            return original, masked
        document = Document(original, masked)
        editor = _Editor(document.root, set() if losses is None else losses)
        for number, step in enumerate(self.steps, 1):
            try:
                editor.run(step)
            except NotApplicable as reason:
                raise NotApplicable(
                    gettext("step %(number)s (%(op)s %(path)s): %(reason)s")
                    % {"number": number, "op": step.op, "path": _printable(step.pointer), "reason": reason}
                ) from None
        document.root = editor.root.item.node
        return document.written(editor.budget)


def parse_fix(document: bytes) -> Fix:
    """Takes bytes so that `"value": 1.10` keeps its spelling. Raises InvalidFix."""
    return Fix(parse_steps(document))


def _printable(pointer: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in pointer[:80]) or '""'


class _Editor:
    def __init__(self, root: Node, losses: set[Loss]) -> None:
        self.losses = losses
        self.root = Place([Item(root)], 0, "")
        self.budget = Budget()
        self.grown_bytes = 0

    def run(self, step: Step) -> None:
        if step.op in ("add", "copy", "move"):
            self._add(step)
            return
        for place in find_places(self.root, step.path, self.budget, wildcards=step.op in _WITH_WILDCARDS):
            self._change(place, step)

    def _change(self, place: Place, step: Step) -> None:
        match step.op:
            case "remove":
                if _holds_data(place.take()):
                    self.losses.add(Loss.FIELD)
            case "set":
                self._grow(len(place.name or ""))
                self._put(place, self._literal(step))
            case "replace":
                place.item.node = self._replacing(place.item.node, self._literal(step))
            case "test":
                self._test(place.item.node.closed(self.budget), step)
            case "rename":
                self._rename(place, step.new_name)
            case "first":
                place.item.node = self._first(place.item.node)
            case "to_string":
                place.item.node = self._as_string(place.item.node)

    def _add(self, step: Step) -> None:
        if step.op == "add":
            node = self._literal(step)
        else:
            [source] = find_places(self.root, step.source, self.budget, wildcards=False)
            node = source.item.node
            if step.op == "copy":
                node = node.closed(self.budget)
                self._grow(max(len(node.raw), len(node.shown)))
            elif step.source == step.path:
                return
            else:
                source.take()
        [place] = find_places(self.root, step.path, self.budget, wildcards=False)
        if place.name is None:
            place.insert(node)
        else:
            self._put(place, node)

    def _put(self, place: Place, node: Node) -> None:
        place.put(self._replacing(place.item.node, node) if place.is_taken else node)

    def _replacing(self, old: Node, new: Node) -> Node:
        """A masked value always counts as lost, or the count would tell whether a guess at it was right."""
        is_same = old.items is new.items is None and old.shown == old.raw == new.raw == new.shown
        if _holds_data(old) and not is_same:
            self.losses.add(Loss.VALUE)
        return new

    def _test(self, node: Node, step: Step) -> None:
        if node.raw != node.shown:
            raise NotApplicable(gettext("a masked value cannot be tested"))
        if not equal(node, Node(step.value, step.value), self.budget):
            raise NotApplicable(gettext("the value is different"))

    def _rename(self, place: Place, name: str) -> None:
        item = place.item
        if place.name is None:
            raise NotApplicable(gettext("an item of a list has no name"))
        if name != place.name and member_place(place.items, name).is_taken:
            raise NotApplicable(gettext("a field with the new name exists"))
        self._grow(len(name))
        give_name(item, name)

    def _first(self, node: Node) -> Node:
        if not (node.is_array or node.is_masked):
            return node
        if not (items := node.open(self.budget)):
            raise NotApplicable(gettext("the list is empty"))
        if len(items) > 1:
            self.losses.add(Loss.LIST_ITEMS)
        return items[0].node

    def _as_string(self, node: Node) -> Node:
        if node.raw.startswith(b'"') or node.raw == b"null":
            return node
        old = node.closed(self.budget)
        new = Node(_quoted(old.raw), old.shown if old.is_masked else _quoted(old.shown))
        self._grow(len(new.raw) - len(old.raw))
        return new

    def _literal(self, step: Step) -> Node:
        self._grow(len(step.value))
        return Node(step.value, step.value)

    def _grow(self, size: int) -> None:
        self.grown_bytes += size
        if self.grown_bytes > MAX_GROWTH_BYTES:
            raise NotApplicable(
                gettext("the payload would grow by more than %(size)s MB") % {"size": MAX_GROWTH_BYTES >> 20}
            )


def _holds_data(node: Node) -> bool:
    return bool(node.items) or node.shown not in (b"null", b'""', b"[]", b"{}")


def _quoted(raw: bytes) -> bytes:
    return b'"%s"' % _needs_escape.sub(_escaped, raw)


def _escaped(found: re.Match[bytes]) -> bytes:
    return b"\\" + found[0] if found[0] in b'"\\' else b"\\u%04x" % found[0][0]
