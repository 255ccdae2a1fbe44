"""Rate limits that every process shares. They live in PostgreSQL, so flushing Redis resets none."""

import hashlib
from datetime import timedelta

from django.db.models import F

from errors.base.access.models import RateWindow
from errors.base.core.sql import run_sql


def spend(name: str, *, limit: int, per: timedelta, amount: int = 1) -> bool:
    """Counts `amount` against the limit, and says whether it still fits."""
    [(used,)] = run_sql(__package__, "spend", {"name": _digest(name), "amount": amount, "per": per})
    return bool(used <= limit)


def refund(name: str) -> None:
    RateWindow.objects.filter(name=_digest(name), used__gt=0).update(used=F("used") - 1)


def _digest(name: str) -> str:
    # People type passwords into the username field.
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()
