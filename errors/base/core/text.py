"""Text that PostgreSQL accepts, and that compares as it looks."""

import re
from unicodedata import normalize

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_MARKS = r"\u0300-\u036f\u3099\u309a"
_MARK = re.compile(f"[{_MARKS}]")
# Normalising a long run of marks takes quadratic time.
_MARKED_LETTER = re.compile(f"[^{_MARKS}][{_MARKS}]{{1,4}}")


def is_storable(text: str) -> bool:
    return "\x00" not in text if text.isascii() else not _UNSTORABLE.search(text)


def folded(text: str) -> str:
    """For searching: without letter case or the dots of ё."""
    return composed(text).casefold().replace("ё", "е")


def clean(text: str, limit: int | None = None) -> str:
    """Replaces NUL and lone surrogates, and cuts to `limit` characters with an ellipsis."""
    if limit is not None and len(text) > limit:
        text = text[: limit - 1] + "…"
    return text if is_storable(text) else _UNSTORABLE.sub("\ufffd", text)


def composed(text: str) -> str:
    """Joins a letter and its marks, which macOS and PDF files keep apart, as in й and é."""
    if text.isascii() or not _MARK.search(text):
        return text
    return _MARKED_LETTER.sub(lambda letter: normalize("NFC", letter[0]), text)
