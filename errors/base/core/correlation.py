"""The correlation id of the request or task in hand, and when two ids are the same."""

import re
from contextvars import ContextVar
from random import getrandbits
from uuid import UUID

_is_usable = re.compile(r"[^\x00-\x1f\x7f]{1,256}").fullmatch
_is_uuid = re.compile(r"[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}").fullmatch

current_correlation_id: ContextVar[str] = ContextVar("correlation_id", default="")


def adopt_correlation_id(header: str) -> str:
    """Makes the caller's id current, or a new one when theirs could not be sent back in a header."""
    # It is no secret.
    correlation_id = header if _is_usable(header) else str(UUID(int=getrandbits(128), version=4))
    current_correlation_id.set(correlation_id)
    return correlation_id


def spellings(*correlation_ids: str) -> set[str]:
    """What to look up for these ids. iOS writes a UUID in capitals, and most servers in small letters.

    Ids are stored as they came, since a replay sends the original. In any other id, letter case counts.
    """
    uuids = list(filter(_is_uuid, correlation_ids))
    return {*correlation_ids, *map(str.lower, uuids), *map(str.upper, uuids)}
