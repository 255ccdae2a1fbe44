"""Noise is stored and counted like any log, but it alerts nobody and reopens no group."""

from collections.abc import Mapping

from errors.logs.levels import BELOW_ERROR, level_named


def is_unknown_path(log: Mapping[str, str]) -> bool:
    """Whether a 404 says only that no route took a request that lost no work, such as a scanner's."""
    says_more = log["route"] or log["error_code"] or log["exception_class"] or log["stack_trace"]
    return not says_more and (log["method"] in ("GET", "HEAD") or not log["user_id"])


def is_noise(level: str, http_status: int | None, error_code: str, exception_class: str, stage: str) -> bool:
    if level and level_named(level) in BELOW_ERROR:
        return True
    # Frameworks make their ordinary client errors from exceptions.
    has_crashed = exception_class and stage not in ("validation", "declined")
    return not (error_code or has_crashed) and 400 <= (http_status or 0) < 500
