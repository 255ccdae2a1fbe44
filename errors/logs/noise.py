"""Noise is stored and counted like any log, but it alerts nobody and reopens no group."""

import re

# The numbers are those that no common logger gives to an error: 40 is Pino's warning, but Python's error.
_BELOW_ERROR = re.compile(
    r"trace\d?|debug\d?|verbose|fine(r|st)?|log|info(\d|rmation(al)?)?|notice|warn(\d|ing)?|[123]00?|250",
    re.IGNORECASE,
)


def is_noise(level: str, http_status: int | None, error_code: str, exception_class: str) -> bool:
    if level and _BELOW_ERROR.fullmatch(level.strip()):
        return True
    return not (error_code or exception_class) and 400 <= (http_status or 0) < 500
