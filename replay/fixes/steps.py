"""Reads, checks and masks the steps of a fix."""

import json
import re
from dataclasses import dataclass

from django.utils.translation import gettext

from errors.base import jsontext
from errors.base.masking import MASK, Masker
from replay.fixes.tree import Budget, Document, Node, bare, holds_mask

MAX_STEPS = 200
MAX_FIX_BYTES = 1 << 20
MAX_PATH = 64

JSON = "application/json"

Path = tuple[str, ...]

# What each operation needs besides its path.
_NEEDS = {
    "add": "value",
    "remove": None,
    "replace": "value",
    "move": "from",
    "copy": "from",
    "test": "value",
    "set": "value",
    "rename": "to",
    "first": None,
    "to_string": None,
}


class InvalidFix(ValueError):  # noqa: N818
    """The fix itself is wrong, whatever the payload."""


@dataclass(frozen=True, slots=True)
class Step:
    op: str
    pointer: str
    path: Path
    value: bytes = b""
    source: Path = ()
    new_name: str = ""


def parse_steps(document: bytes) -> tuple[Step, ...]:
    if len(document) > MAX_FIX_BYTES:
        raise InvalidFix(gettext("A fix may be at most %(size)s MB.") % {"size": MAX_FIX_BYTES >> 20})
    try:
        jsontext.validate(document := bare(document))
    except jsontext.MalformedJson as error:
        raise InvalidFix(gettext("The fix is %(error)s.") % {"error": error}) from None
    if not document.startswith(b"["):
        raise InvalidFix(gettext("A fix is a JSON array of steps."))
    if len(items := Node(document, document).open(Budget())) > MAX_STEPS:
        raise InvalidFix(gettext("A fix may have at most %(most)s steps.") % {"most": MAX_STEPS})
    steps = []
    for number, item in enumerate(items, 1):
        try:
            steps.append(_step(item.node.raw))
        except InvalidFix as error:
            raise InvalidFix(
                gettext("Step %(number)s: %(error)s.") % {"number": number, "error": error}
            ) from None
    return tuple(steps)


def mask_fix(document: bytes, masker: Masker) -> bytes:
    """A valid fix as people may see it. A value is masked if it would be at its path in a payload."""
    tree, budget = Document(document, document), Budget()
    for item in tree.root.open(budget):
        step = _step(item.node.raw)
        if step.value and _is_secret(step, masker):
            for member in item.node.open(budget):
                if member.name == "value":
                    member.node.shown = json.dumps(MASK).encode()
    return masker.mask_body(tree.written(budget)[1], JSON)


def _is_secret(step: Step, masker: Masker) -> bool:
    def at_its_path(value: bytes) -> bytes:
        for name in reversed(step.path):
            is_index = name.isdigit() or name in ("*", "-")
            value = b"[%b]" % value if is_index else b"{%b: %b}" % (json.dumps(name).encode(), value)
        return value

    return masker.mask_body(at_its_path(step.value), JSON) != at_its_path(masker.mask_body(step.value, JSON))


def _step(item: bytes) -> Step:
    if not item.startswith(b"{"):
        raise InvalidFix(gettext("a step is a JSON object"))
    if holds_mask(item):
        raise InvalidFix(gettext("it contains %(mask)s, and a mask is never sent") % {"mask": MASK})
    members = jsontext.members(item)
    if (op := _string(members, "op")) not in _NEEDS:
        raise InvalidFix(gettext('"op" must be one of %(choices)s') % {"choices": ", ".join(_NEEDS)})
    needs = _NEEDS[op]
    if needs == "value" and needs not in members:
        raise InvalidFix(gettext('"value" is missing'))
    step = Step(
        op=op,
        pointer=_string(members, "path"),
        path=_path(members, "path"),
        value=members["value"] if needs == "value" else b"",
        source=_path(members, "from") if needs == "from" else (),
        new_name=_string(members, "to") if needs == "to" else "",
    )
    if op in ("remove", "rename") and not step.path:
        raise InvalidFix(gettext("%(op)s cannot apply to the whole payload") % {"op": op})
    if op == "move" and step.path != step.source and step.path[: len(step.source)] == step.source:
        raise InvalidFix(gettext("a value cannot be moved into itself"))
    return step


def _string(members: dict[str, bytes], name: str) -> str:
    if not members.get(name, b"").startswith(b'"'):
        raise InvalidFix(
            gettext('"%(name)s" must be a string') % {"name": name}
            if name in members
            else gettext('"%(name)s" is missing') % {"name": name}
        )
    return jsontext.text(members[name])


def _path(members: dict[str, bytes], name: str) -> Path:
    first, *segments = (pointer := _string(members, name)).split("/")
    if first or re.search(r"~(?![01])", pointer):
        raise InvalidFix(
            gettext('"%(name)s" must be a JSON pointer such as /items/0/name, with ~0 for ~ and ~1 for /')
            % {"name": name}
        )
    if len(segments) > MAX_PATH:
        raise InvalidFix(
            gettext('"%(name)s" may have at most %(most)s segments') % {"name": name, "most": MAX_PATH}
        )
    return tuple(segment.replace("~1", "/").replace("~0", "~") for segment in segments)
