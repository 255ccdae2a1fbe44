"""The time window that a page or a request asks about: `since`, `until` and `period`."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter

from errors.base.core.problems import Invalid
from errors.base.core.times import EPOCH, parse_time

PERIODS = {
    "1h": timedelta(hours=1),
    "24h": timedelta(days=1),
    "7d": timedelta(days=7),
    "30d": timedelta(days=30),
    "90d": timedelta(days=90),
}
# The log list has a few more.
PERIOD_LABELS = {
    "15m": _("15 min"),
    "1h": _("1 h"),
    "6h": _("6 h"),
    "24h": _("24 h"),
    "7d": _("7 d"),
    "30d": _("30 d"),
    "90d": _("90 d"),
    "": _("All time"),
}
LATEST = datetime(2200, 1, 1, tzinfo=UTC)
TIME_HELP = "ISO 8601, or an age such as 15m, 24h or 7d."

_AGE = re.compile(r"-?([0-9]{1,5})([mhd])")
_UNITS = {"m": timedelta(minutes=1), "h": timedelta(hours=1), "d": timedelta(days=1)}
# An address that was not encoded turns the plus of "+03:00" into a space.
_LOST_PLUS = re.compile(r"(T[0-9:.]+) (?=[0-9]{2}:?[0-9]{2}$)")


class TimeField(forms.Field):
    """A time or an age, brought within 1970 to 2200. A time without an offset is in the viewer's zone."""

    def to_python(self, value: Any) -> datetime | None:
        if not value:
            return None
        if age := _AGE.fullmatch(value.strip()):
            # The roll-ups count whole minutes, so a window that starts on one is counted exactly.
            return max(_minute_of(timezone.now()) - int(age[1]) * _UNITS[age[2]], EPOCH)
        try:
            moment = parse_time(_LOST_PLUS.sub(r"\1+", value), zone=timezone.get_current_timezone())
        except ValueError:
            advice = _("Write a time such as 2027-01-04T09:00:00Z, or an age such as 15m, 24h or 7d.")
            raise forms.ValidationError(advice) from None
        return min(max(moment, EPOCH), LATEST)


class TimeFilter(CharFilter):
    field_class = TimeField


def time_parameter(parameters: Mapping[str, Any], name: str) -> datetime | None:
    try:
        return TimeField().to_python(parameters.get(name))
    except forms.ValidationError as error:
        raise Invalid(f"{name}: {error.message}") from None


def with_offsets(parameters: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    """Adds the viewer's offset to each named time that has none, so that it means the same to anyone."""
    changed = dict(parameters)
    for name in changed.keys() & names:
        with suppress(ValueError):
            local = datetime.fromisoformat(changed[name].strip())
            # Without a dash, it may be epoch time.
            if local.tzinfo is None and "-" in changed[name]:
                changed[name] = timezone.make_aware(local).isoformat()
    return changed


@dataclass(frozen=True)
class Window:
    """From `since` up to, but not including, `until`."""

    since: datetime
    until: datetime
    # A key of PERIODS. Empty when `since` or `until` was given.
    period: str = ""
    ends_now: bool = False

    @classmethod
    def parse(cls, parameters: Mapping[str, Any], default: str, *, whole_minutes: bool = False) -> Self:
        """`until` is now unless given, and `since` is one `period` before it. Raises Invalid."""
        period = parameters.get("period") or default
        if period not in PERIODS:
            raise Invalid(_("The period must be one of: %(periods)s.") % {"periods": ", ".join(PERIODS)})
        since, until = time_parameter(parameters, "since"), time_parameter(parameters, "until")
        end = until or timezone.now()
        if whole_minutes:
            since, end = since and _minute_of(since), end + (EPOCH - end) % _UNITS["m"]
        if since and since >= end:
            raise Invalid(_("The period must start before it ends."))
        return cls(since or end - PERIODS[period], end, "" if since or until else period, until is None)

    @property
    def length(self) -> timedelta:
        return self.until - self.since


def _minute_of(moment: datetime) -> datetime:
    return moment.replace(second=0, microsecond=0)
