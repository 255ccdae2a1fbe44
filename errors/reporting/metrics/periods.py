"""The time window of a report, its bars, and the window before it."""

import math
from collections.abc import Mapping
from datetime import timedelta
from typing import Any, Self

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from errors.base.core.problems import Invalid
from errors.base.web.periods import LATEST, Window, time_parameter
from errors.logs.clocks import EARLIEST_BELIEVABLE
from errors.logs.retention import counts_kept_from
from errors.logs.rollups import DAY, HOUR, floor_to

DEFAULT_PERIOD = "7d"


class Period(Window):
    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> Self:
        """In whole minutes. Raises Invalid, also for a time that no log can have."""
        for name in ("since", "until"):
            if (moment := time_parameter(parameters, name)) and not EARLIEST_BELIEVABLE <= moment < LATEST:
                advice = _("`%(name)s` must be a time such as 2027-01-04T09:00:00Z, from 2002 on.")
                raise Invalid(advice % {"name": name})
        return cls.parse(parameters, DEFAULT_PERIOD, whole_minutes=True)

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
