"""A target's rate, kept in its row so that it holds across jobs and workers."""

from datetime import datetime, timedelta

from replay.models import Target

# Unused time is saved up for this long, so that a turn that comes a little late loses nothing.
BURST = timedelta(milliseconds=50)


def allowance(target: Target, now: datetime) -> int:
    """How many sends the rate allows at once."""
    if target.rate_per_second is None:
        return target.concurrency
    # No send puts it further ahead than this, so the clock was set back.
    latest = now + timedelta(seconds=1 / target.rate_per_second)
    if target.next_send_at and target.next_send_at > latest:
        target.next_send_at = latest
    waited = (now - _free_from(target, now)).total_seconds()
    return int(waited * target.rate_per_second) + 1 if waited >= 0 else 0


def spend(target: Target, sends: int, now: datetime) -> None:
    if target.rate_per_second is not None and sends:
        target.next_send_at = _free_from(target, now) + timedelta(seconds=sends / target.rate_per_second)


def _free_from(target: Target, now: datetime) -> datetime:
    return max(target.next_send_at or now, now - BURST)
