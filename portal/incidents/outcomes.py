"""What became of an incident's operations, and what they cost."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from django.core.exceptions import EmptyResultSet
from django.db import connection, models
from django.db.models import Case, Exists, OuterRef, Q, Value, When
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from errors.base.core.sql import load_sql
from errors.logs.models import NOTHING_LOST, NoReplay
from errors.reporting.metrics.models import Metric
from errors.reporting.metrics.selection import Candidates, Selection
from errors.reporting.metrics.standard import MetricKind
from portal.incidents.scope import Scope
from replay.models import Operation, State
from replay.models.operations import DONE


class Outcome(models.TextChoices):
    BY_REPLAY = "recovered_by_replay", _("Recovered by replay")
    BY_USERS = "recovered_by_users", _("Recovered by the users themselves")
    APPLIED = "found_applied", _("Found to have been applied")
    SUPERSEDED = "superseded", _("Replaced by the user's later change")
    NOTHING_LOST = "nothing_lost", _("Nothing to recover, such as a read")
    NO_REQUEST = "no_request", _("Logged without a request")
    WAITING = "waiting", _("Lost, and waiting for a replay")
    IN_DOUBT = "in_doubt", _("In doubt, and waiting for a decision")
    NOT_REPLAYABLE = "not_replayable", _("Lost, and cannot be replayed")
    DISMISSED = "dismissed", _("Lost, and dismissed")


RECOVERED = (Outcome.BY_REPLAY, Outcome.BY_USERS, Outcome.APPLIED)
STILL_LOST = (Outcome.WAITING, Outcome.IN_DOUBT, Outcome.NOT_REPLAYABLE, Outcome.DISMISSED)

_REPLAYED = Q(base_state=State.DELIVERED, attempts__gt=0)
# A call that one service made to another is recovered with the request that made it.
_CALLER_REPLAYED = Exists(Operation.objects.filter(_REPLAYED, pk=OuterRef("outer_id")))
# The first that holds.
_RULES = {
    Outcome.IN_DOUBT: Q(state=State.IN_DOUBT),
    Outcome.BY_REPLAY: _REPLAYED | (Q(base_state=State.RECOVERED, outer_id__isnull=False) & _CALLER_REPLAYED),
    Outcome.BY_USERS: Q(base_state=State.RECOVERED),
    Outcome.APPLIED: Q(base_state=State.DELIVERED),
    Outcome.NOTHING_LOST: Q(work_state__in=NOTHING_LOST) & ~Q(state__in=[State.PENDING, State.SENDING]),
    Outcome.NO_REQUEST: Q(route="", no_replay__in=[NoReplay.NO_PAYLOAD, NoReplay.NO_ENDPOINT]),
    Outcome.SUPERSEDED: Q(state=State.SUPERSEDED),
    Outcome.DISMISSED: Q(state=State.DISMISSED),
    Outcome.NOT_REPLAYABLE: Q(state=State.NOT_REPLAYABLE),
}


@dataclass(frozen=True)
class Cost:
    """As the metric counts it: what failed, less what was recovered."""

    metric: Metric
    operations: int
    operations_recovered: int

    def _priced(self, operations: int) -> Decimal | None:
        price = self.metric.cost_per_operation
        return None if price is None else operations * price

    @property
    def failed(self) -> Decimal | None:
        return self._priced(self.operations)

    @property
    def recovered(self) -> Decimal | None:
        return self._priced(self.operations_recovered)

    @property
    def lost(self) -> Decimal | None:
        return self._priced(self.operations - self.operations_recovered)


@dataclass(frozen=True)
class Outcomes:
    # Operations, with every Outcome as a key.
    counts: dict[str, int]
    # Those of the report's logs that have joined an operation.
    logs: int
    users: int
    users_with_lost_work: int
    last_recovery_at: datetime | None
    costs: list[Cost]

    @property
    def operations(self) -> int:
        return sum(self.counts.values())

    @property
    def still_lost(self) -> int:
        return sum(self.counts[outcome] for outcome in STILL_LOST)


class _Counted(NamedTuple):
    """A row of outcomes.sql."""

    # Of the operations' first logs.
    series: int | None
    outcome: str
    operations: int
    logs: int
    last_recovery_at: datetime | None
    users: int
    users_with_lost_work: int


def outcomes_of(scope: Scope) -> Outcomes:
    rows, counts = _counted(scope), dict.fromkeys(Outcome.values, 0)
    for row in rows:
        counts[row.outcome] += row.operations
    return Outcomes(
        counts,
        logs=sum(row.logs for row in rows),
        users=rows[0].users if rows else 0,
        users_with_lost_work=rows[0].users_with_lost_work if rows else 0,
        last_recovery_at=max(filter(None, (row.last_recovery_at for row in rows)), default=None),
        costs=list(_costs(scope, rows)),
    )


def _counted(scope: Scope) -> list[_Counted]:
    rules = [When(test, then=Value(outcome.value)) for outcome, test in _RULES.items()]
    operations, rule_values = Operation.objects.values(
        "id",
        "user_id",
        outcome=Case(*rules, default=Value(Outcome.WAITING.value)),
        recovered_at=Case(When(base_state__in=DONE, then="delivered_at")),
    ).query.sql_with_params()
    try:
        rows = scope.recoveries().values("operation_id", "series_id", "is_first")
        recoveries, scope_values = rows.query.sql_with_params()
    except EmptyResultSet:
        return []
    statement = load_sql(__package__, "outcomes").format(recoveries=recoveries, operations=operations)
    with connection.cursor() as cursor:
        cursor.execute(statement, [*scope_values, *rule_values, list(map(str, STILL_LOST))])
        return list(map(_Counted._make, cursor.fetchall()))


def _costs(scope: Scope, rows: list[_Counted]) -> Iterator[Cost]:
    now = timezone.now()
    candidates = Candidates(scope.application.pk, now, now)
    for metric in scope.application.metrics.filter(kind=MetricKind.COST) if rows else ():
        priced = Selection(metric, candidates).failures_among(candidates.series)
        counts: Counter[bool] = Counter()
        for row in rows:
            if row.series in priced:
                counts[row.outcome in RECOVERED] += row.operations
        if counts:
            yield Cost(metric, counts.total(), counts[True])
