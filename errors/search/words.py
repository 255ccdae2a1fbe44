"""What it means for a text to hold a search term. The index and the exact check both follow this."""

import re
from dataclasses import dataclass, replace

from errors.base.core.text import folded

# Shorter words match only whole, since they turn up inside too many others.
MIN_PART_LENGTH = 4
WORD = re.compile(r"[^\W_]+")

# A word that was copied out of a sentence brings these along.
_PUNCTUATION = ",.;:!?…()[]{}'`‘’"
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_RUSSIAN_ENDING = re.compile(
    rf"([а-я]{{{MIN_PART_LENGTH},}}?)(?:иями|ями|ами|ого|его|ому|ему|ыми|ими|[аяоеыиую][яеийюмх]|ов|ев|[аяоеыиуюьй])"
)


def fold(text: str) -> str:
    """Ignores letter case, the dots of ё, and whether a letter was decomposed or spelled as \\uXXXX."""
    return folded(read_escapes(text))


def read_escapes(text: str) -> str:
    return _ESCAPES.sub(_letters, text) if "\\" in text else text


def _letters(escapes: re.Match[str]) -> str:
    return bytes.fromhex(escapes[0].replace("\\u", "")).decode("utf-16-be", errors="replace")


@dataclass(frozen=True)
class Phrase:
    """Folded text to look for. An open side may continue into a longer word."""

    text: str
    open_start: bool = False
    open_end: bool = False

    @classmethod
    def starred(cls, typed: str) -> "Phrase":
        """Open only where there is an asterisk."""
        return cls(fold(typed.strip("*")), typed.startswith("*"), typed.endswith("*"))

    @classmethod
    def loose(cls, typed: str) -> "Phrase":
        """A word of letters may be part of a longer one, and a Russian word may have another ending."""
        phrase = cls.starred(typed)
        if WORD.search(phrase.text):
            text = phrase.text if phrase.open_start else phrase.text.lstrip(_PUNCTUATION)
            phrase = replace(phrase, text=text if phrase.open_end else text.rstrip(_PUNCTUATION))
        words = WORD.findall(phrase.text) or [""]
        stem = None if phrase.open_end else _RUSSIAN_ENDING.fullmatch(phrase.text)
        return cls(
            stem[1] if stem else phrase.text,
            phrase.open_start or _may_be_part(words[0]),
            phrase.open_end or _may_be_part(words[-1]),
        )

    def __str__(self) -> str:
        return f"{'…' * self.open_start}{self.text}{'…' * self.open_end}"

    def pattern(self) -> re.Pattern[str]:
        """Any run of spaces matches any other."""
        first, *others = [re.escape(piece) for piece in self.text.split()] or [""]
        # Looking behind only after the first piece lets the engine skip ahead to it.
        start = rf"(?<![^\W_]{first})" if not self.open_start and WORD.match(self.text) else ""
        end = r"(?![^\W_])" if not self.open_end and WORD.match(self.text[-1:]) else ""
        return re.compile(r"\s++".join([first + start, *others]) + end)

    def is_all_of(self, folded: str) -> bool:
        if self.open_start:
            return self.text in folded if self.open_end else folded.endswith(self.text)
        return folded.startswith(self.text) if self.open_end else folded == self.text


def _may_be_part(word: str) -> bool:
    return word.isalpha() and len(word) >= MIN_PART_LENGTH
