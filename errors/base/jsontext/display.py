"""JSON laid out for people."""

import re

from errors.base.jsontext.tokens import tokens
from errors.base.jsontext.values import text

# Indenting without end would make the output quadratic in the depth.
_DEEPEST_INDENT = 40
_ESCAPE = re.compile(r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\w{4}|[\x00-\x1f]")


def pretty(data: bytes) -> str:
    """Indented, with numbers and key order as spelled, and \\uXXXX shown as letters if visible."""
    pieces = []
    depth, previous = 0, ""
    for kind, start, end in tokens(data):
        depth -= kind == "close"
        if previous == "key":
            pieces.append(": ")
        elif previous and (previous, kind) != ("open", "close"):
            comma = "," if previous != "open" and kind != "close" else ""
            pieces.append(f"{comma}\n{'  ' * min(depth, _DEEPEST_INDENT)}")
        pieces.append(_ESCAPE.sub(_readable, data[start:end].decode(errors="replace")))
        depth += kind == "open"
        previous = kind
    return "".join(pieces)


def _readable(found: re.Match[str]) -> str:
    spelled = found[0]
    if len(spelled) == 1:
        return f"\\u{ord(spelled):04x}"
    letter = text(f'"{spelled}"'.encode())
    return letter if letter.isprintable() and letter not in '"\\' else spelled
