"""Text that PostgreSQL accepts."""

import re

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def is_storable(text: str) -> bool:
    return "\x00" not in text if text.isascii() else not _UNSTORABLE.search(text)


def clean(text: str, limit: int | None = None) -> str:
    """Replaces NUL and lone surrogates, and cuts to `limit` characters with an ellipsis."""
    if limit is not None and len(text) > limit:
        text = text[: limit - 1] + "…"
    return text if is_storable(text) else _UNSTORABLE.sub("\ufffd", text)
