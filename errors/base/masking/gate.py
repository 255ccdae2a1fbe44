"""One pass of RE2 that says which finders are worth running. It may say too much, never too little."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import re2

from errors.base.masking import names
from errors.base.masking.harmless import HarmlessTexts
from errors.base.masking.patterns import Finder, re2_options
from errors.base.masking.quotations import HINT
from errors.base.masking.shapes import SHAPES

# A gate's answer lists indexes into SHAPES, then these, then one for escapes.
NAMED = len(SHAPES)
QUOTING = NAMED + 1

Gate = Callable[[bytes], list[int] | None]

# An escaped ASCII character can be part of anything, so such text is always decoded and looked at again.
_ESCAPED_ASCII = r"\\u00[0-7]|\\x[0-9a-fA-F]{2}|\\U[0-9a-fA-F]{8}|%[0-7][0-9a-fA-F]"
_ESCAPED_FOREIGN = r"%[c-fC-F][0-9a-fA-F]%[c-fC-F]"
_GAP = f"[{re.escape(names.SEPARATORS)}]*"
_END_OF_NAME = rf"(?:[^A-Za-z\x80-\xff/({re.escape(names.SEPARATORS)}]|m\d|$)"
# A form spells a space as a plus.
_THEN_TOKEN = r"""\\*["']?[ +]?[=:][ +]?\\*["']?[A-Za-z_.%+/:-]*\d"""
_TOKEN_NEARBY = r"""(?i:token|auth|jwt)(?:(?:[ +][a-z]+){1,2}:)?[ +]\\*["']?[\w-]{16}"""
_OPTION_OR_TAG = r"(?:--|<)[\w:.-]*"


def mention_pattern(extra_keys: Iterable[str]) -> bytes:
    """Matches in every name that may announce a secret."""
    extra = [max(re.findall(r"[^\W\d]+", key), key=len) for key in extra_keys]
    anywhere = _any_of(names.ANYWHERE + extra)
    ending = _any_of(names.ENDINGS + names.LAST_WORDS + names.WHOLE_NAMES)
    qualified = f"{ending}{_any_of(names.QUALIFIERS)}*"
    session = f"(?i:{'|'.join(names.SESSION_NAMES)}){_THEN_TOKEN}"
    named = [anywhere, qualified + _END_OF_NAME, f"{_OPTION_OR_TAG}{qualified}[ +]", session, _TOKEN_NEARBY]
    return "|".join(named).encode()


def build_gate(mentions: bytes) -> Gate:
    patterns = re2.Set.SearchSet(re2_options())
    escapes = f"{_ESCAPED_ASCII}|{_ESCAPED_FOREIGN}".encode()
    for pattern in (*(shape.hint.encode() for shape in SHAPES), mentions, HINT, escapes):
        patterns.Add(pattern)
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


class Rules(NamedTuple):
    names: names.Names
    mentions: Finder
    gate: Gate
    patterns: Sequence[Any]
    harmless: HarmlessTexts
