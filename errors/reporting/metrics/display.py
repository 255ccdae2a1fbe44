"""Turns a report into what its page shows."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext_lazy

from errors.base.core.times import format_time
from errors.base.web.charts import Chart, Series
from errors.reporting.metrics.readings import DIMENSIONS, Unit
from errors.reporting.metrics.reports import Report
from errors.reporting.metrics.standard import MetricKind
from errors.reporting.metrics.wording import FIGURES, TIME_UNITS, UNIT_CAPTIONS, in_unit

BREAKDOWN_ROWS = 10
MAX_CODES_IN_A_LINK = 50
_HEADINGS = {
    "error_code": gettext_lazy("By code"),
    "route": gettext_lazy("By route"),
    "screen": gettext_lazy("By screen"),
    "service_name": gettext_lazy("By service"),
}
_LOG_FILTERS = {"route": "endpoint"}
_POINTS = pgettext_lazy("percentage points", "pp")


@dataclass(frozen=True)
class Display:
    report: Report

    @property
    def value(self) -> str:
        return self._shown(self.report.reading.value, self.report.reading.unit)

    @property
    def caption(self) -> str:
        """The unit, or what is known when the value is not."""
        reading = self.report.reading
        if reading.value is not None:
            return str(UNIT_CAPTIONS.get(reading.unit, ""))
        if self.report.selection.is_empty:
            return _("No codes linked")
        if "failures" in reading.figures:
            return _("Attempts unknown. Failures: %(count)s") % {
                "count": self._shown(reading.figures["failures"])
            }
        return _("Nothing in this period")

    @property
    def remarks(self) -> list[str]:
        """What a card must add to the value, so that it hides nothing."""
        figures = self.report.reading.figures
        remarks = {
            "per_1000_attempts": _("%(count)s per 1,000 attempts"),
            "failures_without_attempts": _("Failures with no attempt reported: %(count)s"),
        }
        return [
            remark % {"count": self._shown(figures[name])}
            for name, remark in remarks.items()
            if figures.get(name)
        ]

    @property
    def trend(self) -> dict[str, str] | None:
        change, unit = self.report.change, self.report.reading.unit
        if change is None:
            return None
        before = self._shown(self.report.previous_value, unit)
        if not change:
            return {"text": _("No change"), "tone": "muted", "before": before}
        size = (
            f"{self._shown(abs(change))} {_POINTS}"
            if unit == Unit.PERCENT
            else self._shown(abs(change), unit)
        )
        better = (change > 0) == self.report.metric.higher_is_better
        return {
            "text": f"{'↑' if change > 0 else '↓'} {size}",
            "tone": "good" if better else "bad",
            "before": before,
        }

    @property
    def figures(self) -> list[tuple[object, str]]:
        known = self.report.reading.figures
        return [
            (label, self._shown(known[name], unit))
            for name, (label, unit) in FIGURES.items()
            if name in known
        ]

    @property
    def heights(self) -> list[float | None]:
        """A success rate is drawn as the share that failed: bars near 100% would hide every dip."""
        reading = self.report.reading
        if self.report.metric.higher_is_better and reading.chart_unit == Unit.PERCENT:
            return [None if value is None else 100 - value for value in reading.chart]
        return reading.chart

    @property
    def sparkline(self) -> list[float]:
        return [height or 0 for height in self.heights] if any(self.heights) else []

    @property
    def chart_title(self) -> str:
        return {
            Unit.PERCENT: _("Share of attempts that failed"),
            Unit.FAILURES: str(FIGURES["failures"][0]),
            Unit.OPERATIONS: _("Operations lost"),
            Unit.MONEY: _("Cost of lost operations"),
            Unit.SECONDS: _("Median") if self.report.metric.kind == MetricKind.DELAY else _("Mean"),
        }[self.report.reading.chart_unit]

    @property
    def chart(self) -> Chart:
        reading, heights = self.report.reading, self.heights
        suffix = {Unit.PERCENT: "%", Unit.MONEY: f" {self.report.metric.currency}"}.get(
            reading.chart_unit, ""
        )
        if reading.chart_unit == Unit.SECONDS:
            peak = max(filter(None, heights), default=0)
            size, name = next((unit for unit in TIME_UNITS if peak >= 2 * unit[0]), TIME_UNITS[-1])
            heights, suffix = [height and height / size for height in heights], f" {name}"
        series = [Series(self.chart_title, heights)]
        return reading.bars.chart(series, suffix, is_money=reading.chart_unit == Unit.MONEY)

    @property
    def breakdowns(self) -> list[dict[str, Any]]:
        tables = []
        for dimension in DIMENSIONS:
            amounts = self.report.reading.breakdown(dimension)
            total = sum(amount for _name, amount in amounts)
            rows = [
                {
                    "name": name,
                    "amount": amount,
                    "share": in_unit(100 * amount / total, Unit.PERCENT),
                    "width": f"{100 * amount / total:.1f}",
                    "logs": self.logs_query(**{_LOG_FILTERS.get(dimension, dimension): name}) if name else "",
                }
                for name, amount in amounts[:BREAKDOWN_ROWS]
            ]
            if any(row["name"] for row in rows):
                counted = FIGURES[self.report.reading.split_by][0]
                more = len(amounts) - len(rows)
                tables.append(
                    {"heading": _HEADINGS[dimension], "counted": counted, "rows": rows, "more": more}
                )
        return tables

    def logs_query(self, **narrower: str) -> str:
        """The log list's filters that come nearest to the failures counted, and leave none of them out."""
        report = self.report
        filters = {"until": format_time(report.period.until)} | report.environment.log_parameters()
        # A delay that ended in the period may have begun long before it.
        if report.reading.unit != Unit.SECONDS:
            filters["since"] = format_time(report.period.since)
        if report.metric.kind == MetricKind.DELAY:
            filters["replay_state"] = "recovered"
        codes, routes, services = (
            [name for name, _amount in report.reading.breakdown(dimension)]
            for dimension in ("error_code", "route", "service_name")
        )
        codes = [narrower["error_code"]] if "error_code" in narrower else codes or report.selection.codes
        if not report.metric.all_failures and all(codes) and len(codes) <= MAX_CODES_IN_A_LINK:
            filters["error_code"] = ",".join(codes)
        if set(codes).isdisjoint(report.selection.codes):
            filters["http_status"] = ",".join(map(str, report.selection.statuses))
        if report.selection.routes and len(routes) == 1:
            filters["endpoint"] = routes[0]
        if report.metric.services and len(services) == 1:
            filters["service_name"] = services[0]
        return urlencode({name: value for name, value in (filters | narrower).items() if value})

    def _shown(self, value: float | None, unit: str | None = None) -> str:
        return in_unit(value, unit, self.report.metric.currency)
