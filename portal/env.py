"""Strict readers for settings that come from the environment."""

import os
from urllib.parse import urlsplit


class StartupError(Exception):
    """A reason not to start, which the command line prints as one line."""


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def items(name: str) -> list[str]:
    """Separated by commas, or by spaces as in secrets.json, from which people copy their keys."""
    return text(name).replace(",", " ").split()


def integer(name: str, default: int, *, least: int = 1, most: int = 10**9) -> int:
    value = text(name, str(default))
    if not (value.isascii() and value.isdigit() and least <= int(value) <= most):
        raise StartupError(f"{name} must be a whole number from {least} to {most}, not {value!r}.")
    return int(value)


def choice(name: str, *allowed: str) -> str:
    """The first allowed value is the default."""
    value = text(name, allowed[0]).lower()
    if value not in allowed:
        raise StartupError(f"{name} must be one of {', '.join(allowed)}, not {value!r}.")
    return value


def url(name: str, *schemes: str, default: str = "") -> str:
    value = text(name, default)
    try:
        parts = urlsplit(value)
        valid = not value or (parts.scheme in schemes and parts.port != 0 and "://" in value)
    except ValueError:
        valid = False
    if not valid:
        # The value may hold a password, so it is not quoted.
        raise StartupError(f"{name} must be a URL that starts with {schemes[0]}://.")
    return value
