"""Decides whether to believe a sender's clock."""

from datetime import UTC, datetime, timedelta

from errors.base.core.times import parse_time

MAX_CLOCK_LEAD = timedelta(minutes=5)
# Devices that lose their clock restart at 1970, 1980, 2000 or 2001.
EARLIEST_BELIEVABLE = datetime(2002, 1, 1, tzinfo=UTC)


def when_it_happened(claimed: str, received_at: datetime) -> tuple[datetime, str]:
    """The time to use, and the claim itself when it was impossible or unreadable."""
    try:
        moment = parse_time(claimed)
    except ValueError:
        return received_at, claimed
    return (
        (moment, "")
        if EARLIEST_BELIEVABLE <= moment <= received_at + MAX_CLOCK_LEAD
        else (received_at, claimed)
    )
