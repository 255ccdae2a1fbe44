"""How a code is written."""

import re

from django.utils.translation import gettext as _

from errors.base.core.problems import Invalid

# Phones show this code's text for any code that they do not know.
CATCH_ALL = "ERR-999"

_SPELLINGS = re.compile(r"(?:ERR[-_ ]?)?([0-9]{3})", re.IGNORECASE)
_SCHEME = re.compile(r"ERR-([0-9])([0-9])[0-9]")
_REGISTRABLE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,63}")


def canonical_code(text: str) -> str:
    """`err-702` and `702` become `ERR-702`. Other codes stay as they are."""
    text = text.strip()
    spelled = _SPELLINGS.fullmatch(text)
    return f"ERR-{spelled[1]}" if spelled else text


def is_registrable(code: str) -> bool:
    return bool(_REGISTRABLE.fullmatch(code))


def valid_code(text: str) -> str:
    code = canonical_code(text)
    if not is_registrable(code):
        raise Invalid(_("A code looks like ERR-702: up to 64 Latin letters, digits and the signs - _ . :"))
    return code


def digits_of(code: str) -> tuple[int, int] | tuple[None, None]:
    """The domain and the layer that the code's number stands for. The catch-all's stands for none."""
    scheme = _SCHEME.fullmatch(code) if code != CATCH_ALL else None
    return (int(scheme[1]), int(scheme[2])) if scheme else (None, None)
