"""The period that a chart covers."""

from collections.abc import Mapping

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from errors.base.core.problems import Invalid
from errors.base.web.periods import PERIODS
from errors.logs.clocks import MAX_CLOCK_LEAD
from errors.logs.rollups import Bars

# With this many, a day is drawn in hours, which have far fewer roll-up rows than minutes.
MAX_BARS = 47


def chosen_period(parameters: Mapping[str, object], default: str) -> str:
    period = str(parameters.get("period") or default)
    if period not in PERIODS:
        raise Invalid(_("The period must be one of: %(periods)s.") % {"periods": ", ".join(PERIODS)})
    return period


def bars_of(period: str) -> Bars:
    """They reach a little past now, for logs from clocks that run ahead."""
    now = timezone.now()
    return Bars.over(now - PERIODS[period], now + MAX_CLOCK_LEAD, at_most=MAX_BARS)
