"""Reads and writes moments in time."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_NUMBER = re.compile(r"-?\d{1,19}(\.\d{1,30})?([eE]\+?\d{1,2})?", re.ASCII)
# In any one unit, a count this large is more than a thousand years away.
_TOO_LARGE_FOR_UNIT = 1e11


def parse_time(text: str, *, zone: tzinfo = UTC) -> datetime:
    """ISO 8601, PostgreSQL's spelling, or epoch seconds down to nanoseconds. Raises ValueError.

    A time without an offset is in `zone`.
    """
    text = text.strip()
    try:
        if _EPOCH_NUMBER.fullmatch(text):
            seconds = float(text)
            while abs(seconds) >= _TOO_LARGE_FOR_UNIT:
                seconds /= 1000
            return EPOCH + timedelta(seconds=seconds)
        moment = datetime.fromisoformat(text.upper().replace(" UTC", "Z"))
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except OverflowError as error:
        raise ValueError("The time is out of range.") from error


def format_time(moment: datetime) -> str:
    """As the API writes times: 2027-01-04T09:00:00.000Z."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
