"""One pass of RE2 that says which finders are worth running. It may say too much, never too little."""

import re
from collections.abc import Callable, Iterable

import re2

from errors.masking import names
from errors.masking.shapes import SHAPES

# A gate's answer lists indexes into SHAPES, then this one for names, then one for escapes.
NAMED = len(SHAPES)

Gate = Callable[[bytes], list[int] | None]

# An escaped ASCII character can be part of anything, so such text is always decoded and looked at again.
_ESCAPED_ASCII = r"\\u00[0-7]|\\x[0-9a-fA-F]{2}|\\U[0-9a-fA-F]{8}|%[0-7][0-9a-fA-F]"
_GAP = f"[{re.escape(names.SEPARATORS)}]*"
_END_OF_NAME = rf"(?:[^A-Za-z\x80-\xff/({re.escape(names.SEPARATORS)}]|$)"
_COMMAND_OPTION = r"--[a-z][\w-]*[ +]"


def build_gate(extra_keys: Iterable[str]) -> Gate:
    extra = [max(re.findall(r"[^\W\d]+", key), key=len) for key in extra_keys]
    anywhere = _any_of(names.ANYWHERE + extra)
    ending = _any_of(names.ENDINGS + names.LAST_WORDS + names.WHOLE_NAMES)
    named = f"{anywhere}|{ending}{_any_of(names.QUALIFIERS)}*{_END_OF_NAME}|{_COMMAND_OPTION}"

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = 32 << 20
    patterns = re2.Set.SearchSet(options)
    for pattern in (*(shape.hint for shape in SHAPES), named, _ESCAPED_ASCII):
        patterns.Add(pattern.encode())
    patterns.Compile()
    gate: Gate = patterns.Match
    return gate


def _any_of(stems: Iterable[str]) -> str:
    spelled = ("".join(f"(?:{_spellings(letter)}){_GAP}" for letter in stem) for stem in stems)
    return f"(?:{'|'.join(spelled)})"


def _spellings(letter: str) -> str:
    if letter.isascii():
        return f"[{letter}{letter.upper()}]"
    options = []
    for case in sorted({letter, letter.upper()}):
        options.append("".join(rf"(?:\x{byte:02x}|%(?i:{byte:02x}))" for byte in case.encode()))
        options.append("".join(rf"\\+u(?i:{unit})" for unit in case.encode("utf-16-be").hex(" ", 2).split()))
    return "|".join(options)
