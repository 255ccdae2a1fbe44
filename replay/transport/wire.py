"""How text becomes a header value that can neither end its line nor be changed by a proxy."""

from urllib.parse import quote


def is_plain(value: str) -> bool:
    return value.isascii() and value.isprintable() and value == value.strip()


def header_value(value: str) -> str:
    """Plain text goes unchanged, so the service sees the very key that its client sent."""
    return value if is_plain(value) else quote(value, safe="", errors="surrogatepass")


def user_value(user_id: str) -> str:
    """Always percent-decodes to the user id."""
    return user_id.replace("%", "%25") if is_plain(user_id) else header_value(user_id)
