"""What a group is called."""

import re

from errors.logs.grouping import ID_BITS
from errors.logs.models import LogGroup

_SHORT_DIGITS = 7
_DROPPED_BITS = ID_BITS - 4 * _SHORT_DIGITS
_SHORT_ID = re.compile(rf"G-([0-9A-F]{{{_SHORT_DIGITS}}})", re.IGNORECASE)


def short_id(group_id: int) -> str:
    """The id's first digits, to say aloud. Two groups may share them, rarely."""
    return f"G-{group_id >> _DROPPED_BITS:0{_SHORT_DIGITS}X}"


def ids_shortened_to(text: str) -> tuple[int, int] | None:
    """The first and last id, when the text is a short id."""
    if not (found := _SHORT_ID.fullmatch(text)):
        return None
    first = int(found[1], 16) << _DROPPED_BITS
    return first, first + (1 << _DROPPED_BITS) - 1


def heading(group: LogGroup) -> str:
    """Holds none of the message, so a viewer may see it."""
    return group.exception_class.rpartition(".")[2] or group.error_code or short_id(group.pk)
