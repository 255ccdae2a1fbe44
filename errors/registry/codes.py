"""How a code is written."""

import re

_SPELLINGS = re.compile(r"(?:ERR[-_ ]?)?([0-9]{3})", re.IGNORECASE)


def canonical_code(text: str) -> str:
    """`err-702` and `702` become `ERR-702`. Other codes stay as they are."""
    text = text.strip()
    spelled = _SPELLINGS.fullmatch(text)
    return f"ERR-{spelled[1]}" if spelled else text
