"""Matching the masks in edited JSON with the values they hide."""

from collections import Counter

from django.utils.translation import gettext, gettext_lazy

from errors.base import jsontext
from errors.base.masking import MASK
from replay.fixes.places import member_place
from replay.fixes.tree import Budget, Document, Item, Node, NotApplicable, bare, holds_mask

_MOVED = gettext_lazy("a mask was added or moved; leave it where it was or replace it")


def restore_json(edited: bytes, *, masked: bytes, original: bytes) -> bytes:
    try:
        jsontext.validate(bare(edited))
    except jsontext.MalformedJson as error:
        raise NotApplicable(gettext("the edited payload is %(error)s") % {"error": error}) from None
    document, budget = Document(edited, edited), Budget()
    pending = [(document.root, Document(original, masked).root)]
    while pending:
        node, source = pending.pop()
        if not holds_mask(node.raw):
            continue
        if node.raw == source.shown or _same_string(node.raw, source.shown):
            node.raw = source.raw
        elif node.is_object and source.is_object:
            pending += _match_members(node.open(budget), source.open(budget), budget)
        elif node.is_array and source.is_array:
            pending += _match_items(node.open(budget), source.open(budget), budget)
        elif node.raw.startswith(b'"') and source.shown.startswith(b'"') and holds_mask(source.shown):
            raise NotApplicable(
                gettext("a value that contains a mask was changed; leave it or replace all of it")
            )
        else:
            raise NotApplicable(_MOVED)
    return document.written(budget)[0]


def _same_string(first: bytes, second: bytes) -> bool:
    return first[:1] == second[:1] == b'"' and jsontext.text(first) == jsontext.text(second)


def _match_members(items: list[Item], sources: list[Item], budget: Budget) -> list[tuple[Node, Node]]:
    pairs = []
    for item in items:
        if MASK in item.name or holds_mask(item.node.raw):
            budget.spend(items=len(sources))
            if not (place := member_place(sources, item.name)).is_taken:
                raise NotApplicable(_MOVED)
            if MASK in item.name:
                item.key = place.item.key
            pairs.append((item.node, place.item.node))
    return pairs


def _match_items(items: list[Item], sources: list[Item], budget: Budget) -> list[tuple[Node, Node]]:
    """Positions shift when a list is edited, and one person's row must not get another's password.

    So an item is recognised by the visible values that only it had. Position decides only in a list of
    unchanged length, for an item that looks the same or is the last one unaccounted for.
    """
    budget.spend(size=sum(len(item.node.shown) for item in items + sources))
    edited, shown = _masked_items(items), _masked_items(sources)
    holders = Counter(leaf for leaves in shown.values() for leaf in leaves)
    owners = {leaf: index for index, leaves in shown.items() for leaf in leaves if holders[leaf] == 1}
    same_length = len(items) == len(sources)

    matches: dict[int, int] = {}
    for index, leaves in edited.items():
        votes = Counter(owners[leaf] for leaf in leaves if leaf in owners).most_common(2)
        if same_length and shown.get(index) == leaves:
            matches[index] = index
        elif votes and (len(votes) == 1 or votes[0][1] > votes[1][1]):
            matches[index] = votes[0][0]
    unmatched, unused = edited.keys() - matches.keys(), shown.keys() - set(matches.values())
    if len(unmatched) == 1 and same_length and unmatched == unused:
        matches |= {index: index for index in unmatched}
    if len(set(matches.values())) < len(edited):
        raise NotApplicable(
            gettext("it is not clear which item of a list a mask belongs to; make fewer changes at once")
        )
    return [(items[index].node, sources[source].node) for index, source in matches.items()]


def _masked_items(items: list[Item]) -> dict[int, set[tuple[tuple[str, ...], str]]]:
    return {
        index: set(jsontext.leaves(item.node.shown))
        for index, item in enumerate(items)
        if holds_mask(item.node.shown)
    }
