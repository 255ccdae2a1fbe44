"""Telling words from tokens, and the marks that libraries leave where they cut a value."""

import re

from errors.base.masking.regions import DISTINCTIVE

CUT = rb"\.\.\.(?: \(\d{1,9} characters truncated\) \.\.\.)?|\xe2\x80\xa6"
around_cuts = re.compile(CUT).split

_WORD = r"(?:[A-ZА-ЯЁ]?[a-zа-яё]{1,15}+(?:[A-ZА-ЯЁ][a-zа-яё]{2,15}+)*+|[A-ZА-ЯЁ]{1,15}+)"
_plain = re.compile(rf"_*+{_WORD}(?:[-_ ]++{_WORD})*+[-_.,:;!?]*+").fullmatch
# An id with a prefix, such as `pi_3Mtw…`, says what it is and does not count.
looks_random = re.compile(
    rb"(?![a-z]{2,8}_)(?=[^a-z]*+[a-z])(?=[^A-Z]*+[A-Z])(?=\D*+\d++\D++\d++\D++\d)[\w+/=-]{20,}+"
).fullmatch


def is_plain(text: bytes) -> bool:
    """A word or a few, as prose or a program spells them."""
    return bool(_plain(text.decode(errors="ignore")))


def is_opaque(text: bytes) -> bool:
    """Unlike a word, and too long to turn up by chance."""
    return len(text) >= DISTINCTIVE and not is_plain(text)
