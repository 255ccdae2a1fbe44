"""Stacked bars over time, drawn as plain HTML by `{% chart %}`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

AXIS_LABELS = 6
# The starter domains get the five colours that are easiest to tell apart.
DOMAIN_TONES = {7: "c0", 9: "c1", 8: "c2", 6: "c3", 4: "c4"}


class Series(NamedTuple):
    label: str
    # One per bar; None where there is no figure.
    values: Sequence[float | None]
    # A CSS colour name of ours: c0 to c7, good, warn, bad or muted. By default, the next of c0 to c7.
    tone: str = ""


@dataclass(frozen=True)
class Chart:
    start: datetime
    step: timedelta
    series: Sequence[Series]
    # Follows each figure, such as "%".
    unit: str = ""
    is_money: bool = False
    # What was counted, if that begins or ends inside a bar. Zooming into the bar must list no more.
    window: tuple[datetime, datetime] | None = None

    def layout(self) -> dict[str, Any]:
        tones = [series.tone or f"c{index % 8}" for index, series in enumerate(self.series)]
        columns = list(zip(*(series.values for series in self.series), strict=True))
        top = _round_up(max((sum(filter(None, column)) for column in columns), default=0))
        label_every = max(math.ceil(len(columns) / AXIS_LABELS), 1)
        bars = [
            {
                "start": self.start + self.step * index,
                "since": self._edge(index),
                "until": self._edge(index + 1),
                "labelled": index % label_every == 0,
                "parts": [
                    {
                        "label": series.label,
                        "value": value,
                        "tone": tone,
                        "height": f"{100 * value / top:.2f}",
                    }
                    for series, tone, value in zip(self.series, tones, column, strict=True)
                    if value
                ],
            }
            for index, column in enumerate(columns)
        ]
        return {
            "bars": bars,
            "top": top,
            "unit": self.unit,
            "is_money": self.is_money,
            "axis_in_days": self.step * label_every >= timedelta(days=1),
            "legend": list(zip((series.label for series in self.series), tones, strict=True)),
        }

    def _edge(self, index: int) -> datetime:
        edge = self.start + self.step * index
        return min(max(edge, self.window[0]), self.window[1]) if self.window else edge


def domain_tone(domain: int | None) -> str:
    """A domain has one colour on every page, whichever others are failing."""
    return "c7" if domain is None else DOMAIN_TONES.get(domain, f"c{5 + domain % 2}")


def _round_up(peak: float) -> float:
    if peak <= 0:
        return 1
    magnitude = 10.0 ** math.floor(math.log10(peak))
    return next(step * magnitude for step in (1, 2, 3, 4, 5, 6, 8, 10) if step * magnitude >= peak)
