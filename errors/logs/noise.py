"""Noise is stored and counted like any log, but it alerts nobody and reopens no group."""

from errors.logs.levels import BELOW_ERROR, level_named


def is_noise(level: str, http_status: int | None, error_code: str, exception_class: str, stage: str) -> bool:
    if level and level_named(level) in BELOW_ERROR:
        return True
    # Frameworks make their ordinary client errors from exceptions.
    has_crashed = exception_class and stage not in ("validation", "declined")
    return not (error_code or has_crashed) and 400 <= (http_status or 0) < 500
