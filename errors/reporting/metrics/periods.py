"""The period that a page or a request asks about."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from errors.base.core.problems import Invalid
from errors.base.core.times import parse_time
from errors.base.web.periods import PERIODS
from errors.logs.clocks import EARLIEST_BELIEVABLE
from errors.logs.retention import counts_kept_from
from errors.logs.rollups import DAY, HOUR, MINUTE, ceiling_to, floor_to

DEFAULT_PRESET = "7d"
LATEST = datetime(2200, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Period:
    """Whole minutes."""

    since: datetime
    until: datetime
    # Empty for chosen dates.
    preset: str = ""

    @classmethod
    def parse(cls, parameters: Mapping[str, str]) -> "Period":
        """`since` wins over `period`, and `until` is now unless given. Raises Invalid."""
        preset = parameters.get("period") or DEFAULT_PRESET
        if preset not in PERIODS:
            raise Invalid(_("The period must be one of: %(periods)s.") % {"periods": ", ".join(PERIODS)})
        since, until = (_moment(parameters, name) for name in ("since", "until"))
        end = ceiling_to(until or timezone.now(), MINUTE)
        start = floor_to(since, MINUTE) if since else end - PERIODS[preset]
        if start >= end:
            raise Invalid(_("The period must start before it ends."))
        return cls(start, end, "" if since or until else preset)

    @property
    def length(self) -> timedelta:
        return self.until - self.since

    def max_bars(self, *, hourly_above: timedelta) -> int:
        """Long periods get whole hours, then days, which read far fewer rows than any shorter step."""
        if self.length > 3 * DAY:
            return min(math.ceil(self.length / DAY), 100)
        return min(math.ceil(self.length / HOUR), 60) if self.length > hourly_above else 60

    @property
    def may_have_expired(self) -> bool:
        return self.since < floor_to(counts_kept_from(timezone.now() - settings.RETENTION_DAYS * DAY), DAY)

    def previous(self) -> "Period | None":
        """None when retention may have removed part of it, which would look like a trend."""
        before = Period(self.since - self.length, self.since)
        return None if before.may_have_expired else before


def _moment(parameters: Mapping[str, str], name: str) -> datetime | None:
    if not parameters.get(name):
        return None
    try:
        moment = parse_time(parameters[name], zone=timezone.get_current_timezone())
        if EARLIEST_BELIEVABLE <= moment < LATEST:
            return moment
    except ValueError:
        pass
    raise Invalid(_("`%(name)s` must be a time such as 2027-01-04T09:00:00Z, from 2002 on.") % {"name": name})
