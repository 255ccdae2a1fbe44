"""Reading and checking the steps of a fix."""

import re
from dataclasses import dataclass

from errors.base import jsontext
from errors.base.masking import MASK
from replay.fixes.refusals import InvalidFix
from replay.fixes.tree import Budget, Node, bare, holds_mask

MAX_STEPS = 200
MAX_FIX_BYTES = 1 << 20
MAX_PATH = 64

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
        raise InvalidFix(f"A fix may be at most {MAX_FIX_BYTES >> 20} MB.")
    try:
        jsontext.validate(document := bare(document))
    except jsontext.MalformedJson as error:
        raise InvalidFix(f"The fix is {error}.") from None
    if not document.startswith(b"["):
        raise InvalidFix("A fix is a JSON array of steps.")
    if len(items := Node(document, document).open(Budget())) > MAX_STEPS:
        raise InvalidFix(f"A fix may have at most {MAX_STEPS} steps.")
    steps = []
    for number, item in enumerate(items, 1):
        try:
            steps.append(_step(item.node.raw))
        except InvalidFix as error:
            raise InvalidFix(f"Step {number}: {error}.") from None
    return tuple(steps)


def _step(item: bytes) -> Step:
    if not item.startswith(b"{"):
        raise InvalidFix("a step is a JSON object")
    if holds_mask(item):
        raise InvalidFix(f"it contains {MASK}, and a mask is never sent")
    members = jsontext.members(item)
    if (op := _string(members, "op")) not in _NEEDS:
        raise InvalidFix(f'"op" must be one of {", ".join(_NEEDS)}')
    needs = _NEEDS[op]
    if needs == "value" and needs not in members:
        raise InvalidFix('"value" is missing')
    step = Step(
        op=op,
        pointer=_string(members, "path"),
        path=_path(members, "path"),
        value=members["value"] if needs == "value" else b"",
        source=_path(members, "from") if needs == "from" else (),
        new_name=_string(members, "to") if needs == "to" else "",
    )
    if op in ("remove", "rename") and not step.path:
        raise InvalidFix(f"{op} cannot apply to the whole payload")
    if op == "move" and step.path != step.source and step.path[: len(step.source)] == step.source:
        raise InvalidFix("a value cannot be moved into itself")
    return step


def _string(members: dict[str, bytes], name: str) -> str:
    if not members.get(name, b"").startswith(b'"'):
        raise InvalidFix(f'"{name}" must be a string' if name in members else f'"{name}" is missing')
    return jsontext.text(members[name])


def _path(members: dict[str, bytes], name: str) -> Path:
    first, *segments = (pointer := _string(members, name)).split("/")
    if first or re.search(r"~(?![01])", pointer):
        raise InvalidFix(f'"{name}" must be a JSON pointer such as /items/0/name, with ~0 for ~ and ~1 for /')
    if len(segments) > MAX_PATH:
        raise InvalidFix(f'"{name}" may have at most {MAX_PATH} segments')
    return tuple(segment.replace("~1", "/").replace("~0", "~") for segment in segments)
