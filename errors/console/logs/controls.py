"""The links around the list: time presets, active filters and facets. All state is in the address."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlencode

from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from errors.base.web.periods import PERIOD_LABELS
from errors.logs.counts import Share
from errors.logs.models import RecoveryState
from errors.registry.taxonomy import Taxonomy
from errors.search.conditions import LISTS
from errors.search.filters import FIELDS
from errors.search.query import literal_query

# The list opens on the last day. `OPENED` marks that window in links, so that it goes with the last filter.
OPENING_WINDOW = {"since": "24h"}
OPENED = "opened"
PRESETS = ("15m", "1h", "6h", "24h", "7d", "30d", "")
LABELS = {
    "error_code": _("Code"),
    "service_name": _("Service"),
    "endpoint": _("Endpoint"),
    "user_id": _("User"),
    "correlation_id": _("Correlation id"),
    "group": _("Group"),
    "environment": _("Environment"),
    "release": _("Service release"),
    "screen": _("Screen"),
    "http_status": _("HTTP status"),
    "domain": _("Domain"),
    "layer": _("Layer"),
    "replay_state": _("Replay state"),
    "received_since": _("Received since"),
}
SHOWN_VALUES = 5
MAX_VALUES = 25


class Link(NamedTuple):
    text: object
    address: str
    chosen: bool = False
    logs: int = 0
    # Of the facet's commonest value, in percent.
    share: int = 0


class Facet(NamedTuple):
    label: object
    values: list[Link]
    more: list[Link]


@dataclass(frozen=True)
class Controls:
    parameters: Mapping[str, str]
    live: bool
    taxonomy: Taxonomy
    # Nobody chose the time window.
    is_opening_window: bool = False

    def address(self, **changes: str) -> str:
        """This list with some parameters changed. An empty value removes one."""
        merged = {**self.parameters, "live": "1" if self.live else "", **changes}
        parameters = {name: value for name, value in merged.items() if value}
        if not self.is_opening_window or "since" in changes:
            return list_address(parameters)
        return reverse("logs") if parameters == OPENING_WINDOW else list_address(parameters | {OPENED: "1"})

    def kept_by_search(self) -> dict[str, str]:
        """A search covers all time until someone chooses a window."""
        dropped = ("q", "since") if self.is_opening_window else ("q",)
        return {name: value for name, value in self.parameters.items() if name not in dropped}

    def literal_address(self) -> str:
        return self.address(q=literal_query(self.parameters.get("q", "")))

    def presets(self) -> list[Link]:
        current = None if "until" in self.parameters else self.parameters.get("since", "")
        return [
            Link(PERIOD_LABELS[age], self.address(since=age, until=""), age == current) for age in PRESETS
        ]

    def chips(self) -> list[tuple[object, Link]]:
        """Each active filter, with the link that removes it."""
        return [
            (LABELS[name], Link(self._value_text(name, value), self.address(**{name: ""})))
            for name in (*FIELDS, "received_since")
            if (value := self.parameters.get(name))
        ]

    def facet(self, name: str, values: list[Share]) -> Facet:
        links = []
        for value, logs, _percent in values[:MAX_VALUES]:
            chosen = self.parameters.get(name) == value
            address = self.address(**{name: "" if chosen else value})
            links.append(
                Link(self._value_text(name, value), address, chosen, logs, 100 * logs // values[0].logs)
            )
        return Facet(LABELS[name], links[:SHOWN_VALUES], links[SHOWN_VALUES:])

    def _value_text(self, name: str, value: str) -> str:
        if name in LISTS and name != "error_code" and "," in value:
            return ", ".join(self._value_text(name, part.strip()) for part in value.split(","))
        if name == "replay_state" and value in RecoveryState.values:
            is_shared = value == RecoveryState.NOT_REPLAYABLE
            return str(_("Nothing lost, or not replayable") if is_shared else RecoveryState(value).label)
        if name in ("domain", "layer") and value in tuple("0123456789"):
            return str(getattr(self.taxonomy, f"{name}_name")(int(value)))
        return value


def list_address(parameters: Mapping[str, str]) -> str:
    """An empty filter becomes `?since=`, because the address without a query shows only the last day."""
    return f"{reverse('logs')}?{urlencode(parameters or {'since': ''})}"
