"""Finds the user of a mobile log. The record has no member for that, but many apps add one."""

import re
from operator import itemgetter

from errors.base.core.mentions import Mentions
from errors.base.jsontext import MalformedJson, leaves
from errors.base.masking import MASK
from errors.mobile.models import MobileLog

# Where a log may quote a user's id.
QUOTING = ("extra", "system_message", "screen", "action", "component", "local_error_code", "correlation_id")

_may_name_user = re.compile("user", re.IGNORECASE).search
_USER_ID = re.compile(r"(?:^|\.)user[-_.]?id\Z", re.IGNORECASE)
_USER = re.compile(r"(?:^|\.)user(?:[-_.]?id)?\Z", re.IGNORECASE)


def named_user(extra: str) -> str:
    """The least nested of the members such as `user_id`, `user.id` and `user`, or nothing."""
    return _member(extra, _USER_ID) or _member(extra, _USER)


def belongs_to(log: MobileLog, user: Mentions, *, is_correlated: bool = False) -> bool:
    """A log that names its user is theirs alone. Any other goes by correlation id, or whom it quotes."""
    # A bare `user` may be a display name, so it does not outweigh a correlation id.
    if owner := _member(log.extra, _USER_ID) if is_correlated else named_user(log.extra):
        return owner == user.user_id
    return is_correlated or any(user.found_in(getattr(log, name)) for name in QUOTING)


def _member(extra: str, name: re.Pattern[str]) -> str:
    if not _may_name_user(extra):
        return ""
    try:
        found = [
            (len(path) - (path[-1] == "id"), value)
            for path, value in leaves(extra.encode())
            if value not in ("", MASK) and name.search(".".join(path))
        ]
    except MalformedJson:
        return ""
    return min(found, key=itemgetter(0), default=(0, ""))[1]
