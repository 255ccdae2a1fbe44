"""How text becomes a header value that can neither end its line nor be changed by a proxy."""

import re
from urllib.parse import quote

HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")


def has_control(text: str) -> bool:
    return _CONTROL.search(text) is not None


def wire_bytes(text: str) -> bytes:
    """Servers read a header's bytes as Latin-1, so that gives them back. Any other text was UTF-8."""
    try:
        return text.encode("latin-1")
    except UnicodeEncodeError:
        return text.encode()


def is_plain(value: str) -> bool:
    return value.isascii() and value.isprintable() and value == value.strip()


def header_value(value: str) -> str:
    """Plain text goes unchanged, so the service sees the very key that its client sent."""
    return value if is_plain(value) else quote(value, safe="", errors="surrogatepass")


def user_value(user_id: str) -> str:
    """Always percent-decodes to the user id."""
    return user_id.replace("%", "%25") if is_plain(user_id) else header_value(user_id)
