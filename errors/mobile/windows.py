"""The stretch of time that counts of mobile logs cover."""

from collections.abc import Mapping
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from errors.base.core.problems import Invalid
from errors.base.web.periods import PERIODS
from errors.console.groups.periods import MAX_BARS
from errors.logs.clocks import EARLIEST_BELIEVABLE, MAX_CLOCK_LEAD
from errors.logs.rollups import Bars

DEFAULT_PERIOD = "7d"


def window_of(query: Mapping[str, Any], period: str = DEFAULT_PERIOD) -> Bars:
    """From `since` and `until`, as far as logs can exist. The period stands in for a missing `since`."""
    now = timezone.now()
    until = max(min(query.get("until") or now + MAX_CLOCK_LEAD, now + MAX_CLOCK_LEAD), EARLIEST_BELIEVABLE)
    since = max(query.get("since") or min(until, now) - PERIODS[period], EARLIEST_BELIEVABLE)
    if since > until:
        raise Invalid(_("The window must start in the past, and before it ends."))
    return Bars.over(since, until, at_most=MAX_BARS)
