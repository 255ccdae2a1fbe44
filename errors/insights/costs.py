"""What lost operations cost. A phone's retries are one operation, counted where it first failed."""

from django.db.models import Q, Sum
from django.utils.translation import gettext as _

from errors.insights.readings import Reading, Unit, bar_totals, summed
from errors.insights.selection import Selection
from errors.logs.models import RecoveryRollup, RecoveryState, Rollup
from errors.logs.rollups import Bars, covering


def cost(selection: Selection, bars: Bars) -> Reading:
    metric = selection.metric
    failures = selection.failures(bars)
    chosen = Q(series__among=list(failures), application_id=metric.application_id)
    window = covering(bars.since, bars.until)
    rows = RecoveryRollup.objects.filter(chosen)
    lost = ~Q(state=RecoveryState.RECOVERED)
    sums = list(
        rows.filter(window)
        .values("series")
        .annotate(
            folded=Sum("logs"), failed=Sum("operations"), lost=Sum("operations", filter=lost, default=0)
        )
    )
    folded, failed, still_lost = (sum(row[name] for row in sums) for name in ("folded", "failed", "lost"))
    waiting = Rollup.objects.filter(chosen, window).aggregate(all=Sum("logs", default=0))["all"] - folded

    price = metric.cost_per_operation
    unit = Unit.OPERATIONS if price is None else Unit.MONEY

    def priced(operations: int) -> float:
        return operations if price is None else float(operations * price)

    figures: dict[str, float | None] = {
        "operations_failed": failed,
        "operations_recovered": failed - still_lost,
        "operations_lost": still_lost,
    }
    notes = []
    if price is None:
        notes.append(_("No cost per operation is set, so this shows operations."))
    else:
        figures["money_recovered"] = priced(failed - still_lost)
    if waiting > 0:
        notes.append(
            _("Logs not yet sorted into operations, and so not counted: %(count)s.") % {"count": waiting}
        )
    return Reading(
        value=priced(still_lost),
        unit=unit,
        bars=bars,
        figures=figures,
        chart=[priced(operations) for operations in bar_totals(bars, rows.filter(lost), "operations")],
        chart_unit=unit,
        amounts=summed(((row["series"], row["lost"]) for row in sums), failures),
        split_by="operations_lost",
        notes=notes,
    )
