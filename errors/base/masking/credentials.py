"""Headers that carry the caller's authority. They are dropped, so that no replay can borrow it."""

import re

from errors.base.masking.escapes import to_bytes, to_text
from errors.base.masking.names import Names
from errors.base.masking.regions import DISTINCTIVE
from errors.base.masking.shapes import basic_password

_NAMES = Names(["authentication", "jwt-assertion"])
_scheme_and_token = re.compile(rb"(?i:bearer|basic|token|jwt|oauth|api-?key|negotiate) ++(\S++)").fullmatch
_cookies = re.compile(rb'(?<![^\s;,])([^\s;,=]++)="?([^\s;,"]++)').findall
_COOKIE_ATTRIBUTES = frozenset([b"path", b"domain", b"expires", b"max-age", b"samesite"])


def drop_credentials(headers: dict[str, str]) -> tuple[dict[str, str], set[str]]:
    """The headers to keep, and the secrets in those dropped, to be passed to the masker as `known`."""
    kept, dropped = {}, set()
    for name, value in headers.items():
        if not _NAMES.is_secret(to_bytes(name)):
            kept[name] = value
        elif value:
            dropped.add(value)
            dropped.update(map(to_text, parts_of(to_bytes(value))))
    return kept, dropped


def parts_of(credential: bytes) -> list[bytes]:
    """What a message might quote by itself: the token without its scheme, a password, one cookie."""
    if found := _scheme_and_token(credential):
        return [part for part in (found[1], basic_password(found[1])) if part]
    if b"=" not in credential:
        return []
    return [
        value
        for name, value in _cookies(credential)
        if (len(value) >= DISTINCTIVE or _NAMES.is_secret(name)) and name.lower() not in _COOKIE_ATTRIBUTES
    ]
