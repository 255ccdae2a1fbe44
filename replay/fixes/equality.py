"""Whether two JSON values are equal, as RFC 6902 defines it for `test`."""

from decimal import Decimal, InvalidOperation

from errors.base import jsontext
from replay.fixes.tree import Budget, Node


def equal(first: Node, second: Node, budget: Budget) -> bool:
    pending = [(first, second)]
    while pending:
        left, right = pending.pop()
        if left.raw == right.raw:
            continue
        if (left.is_object and right.is_object) or (left.is_array and right.is_array):
            lefts, rights = _children(left, budget), _children(right, budget)
            if lefts.keys() != rights.keys():
                return False
            pending += [(child, rights[key]) for key, child in lefts.items()]
        elif _scalar(left.raw) != _scalar(right.raw):
            return False
    return True


def _children(node: Node, budget: Budget) -> dict[str | int, Node]:
    return {item.name if node.is_object else index: item.node for index, item in enumerate(node.open(budget))}


def _scalar(raw: bytes) -> str | Decimal | bytes:
    if raw.startswith(b'"'):
        return jsontext.text(raw)
    try:
        return Decimal(jsontext.text(raw))
    except InvalidOperation:
        return raw
