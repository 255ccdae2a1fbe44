"""Which logs someone asked for: the parameters that the list, the API, exports and replay share."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from django.utils.translation import gettext as _

from errors.base.core.problems import Invalid
from errors.base.core.text import clean
from errors.base.web.periods import time_parameter
from errors.search.conditions import Condition, values_of

FIELDS = (
    *("error_code", "service_name", "endpoint", "user_id", "correlation_id", "group", "environment"),
    *("release", "screen", "http_status", "domain", "layer", "replay_state"),
)
TIMES = ("since", "until", "received_since")
PARAMETERS = ("q", *FIELDS, *TIMES)


@dataclass(frozen=True)
class LogFilter:
    # As they were given.
    parameters: Mapping[str, str]
    # Without `q`, which a Selection reads, since it may be one of the application's ids.
    conditions: tuple[Condition, ...]
    # By when logs happened. The window includes `since` and stops short of `until`.
    since: datetime | None
    until: datetime | None
    received_since: datetime | None

    @classmethod
    def parse(cls, parameters: Mapping[str, str]) -> "LogFilter":
        """Raises Invalid for a name or value that it cannot use. An age such as `24h` counts from now."""
        given = {name: parameters[name] for name in parameters}
        for name, value in given.items():
            if name not in PARAMETERS:
                details = {"name": clean(name, 60), "known": ", ".join(PARAMETERS)}
                raise Invalid(_("There is no filter “%(name)s”. Use: %(known)s.") % details)
            if not isinstance(value, str) or not value.strip():
                raise Invalid(_("The filter “%(name)s” needs text as its value.") % {"name": name})
        conditions = tuple(_condition(name, given[name]) for name in FIELDS if name in given)
        since, until, received_since = (time_parameter(given, name) for name in TIMES)
        if since and until and since > until:
            raise Invalid(_("The time window ends before it starts."))
        return cls(given, conditions, since, until, received_since)

    def pinned(self) -> dict[str, str]:
        """Parameters that will mean the same window later, and in any time zone."""
        window = {name: getattr(self, name) for name in TIMES}
        return {**self.parameters, **{name: moment.isoformat() for name, moment in window.items() if moment}}


def _condition(name: str, value: str) -> Condition:
    try:
        return Condition(name, values_of(name, value))
    except Invalid as mistake:
        raise Invalid(f"{name}: {mistake}") from None
