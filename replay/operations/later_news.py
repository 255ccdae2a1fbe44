"""What the user did after the failure: repeated the request with success, or changed the same path."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from errors.base.core.prepared import run_prepared_sql
from errors.base.core.sql import as_json
from replay.models import Operation
from replay.models.operations import Withheld
from replay.operations.regrouping import is_untouched, regroup
from replay.operations.rules import Rules
from replay.operations.upgrading import logs_by_operation
from replay.successes.models import Success
from replay.transactions.endings import recover, withhold
from replay.transactions.unit_of_work import UnitOfWork

# An equal keyless request that succeeds within this is the user's retry.
RETRY_WINDOW = timedelta(minutes=10)


class _News(NamedTuple):
    operation_id: int
    success_id: int | None
    succeeded_at: datetime | None
    overwritten_at: datetime | None
    later_delivered: bool | None
    later_uncertain: bool | None


def apply_later_news(unit: UnitOfWork, operations: Sequence[Operation], rules: Rules) -> None:
    while operations:
        operations = _apply_once(unit, operations, rules)


def _apply_once(unit: UnitOfWork, operations: Sequence[Operation], rules: Rules) -> list[Operation]:
    """Returns those to look at again, because they were split or another one took their success."""
    asked = as_json([_question(operation, rules) for operation in operations])
    found = {row[0]: _News(*row) for row in run_prepared_sql(__package__, "later_news", {"asked": asked})}
    claimed: dict[int, int] = {}
    again: list[Operation] = []
    # The latest first, since a retry follows the failure that is nearest before it.
    for operation in sorted(operations, key=lambda each: each.last_at, reverse=True):
        news = found.get(operation.id)
        if operation.withheld == Withheld.LATER_IN_DOUBT and not (news and news.later_uncertain):
            withhold(unit, operation, "")
        if news is None:
            continue
        if news.success_id in claimed and not operation.has_key:
            again.append(operation)
        elif parts := _split_at_success(unit, operation, news):
            again += parts
        elif news.success_id and news.succeeded_at and _is_retry(operation, news.succeeded_at):
            claimed[news.success_id] = operation.id
            recover(unit, operation, at=news.succeeded_at)
        elif news.overwritten_at or news.later_delivered:
            withhold(unit, operation, Withheld.SUPERSEDED)
        elif news.success_id:
            withhold(unit, operation, Withheld.MAYBE_REPEATED)
        elif not operation.withheld:
            withhold(unit, operation, Withheld.LATER_IN_DOUBT)
    Success.objects.bulk_update(
        [Success(id=each, operation_id=owner) for each, owner in claimed.items()], ["operation_id"], 500
    )
    return again


def _question(operation: Operation, rules: Rules) -> dict[str, Any]:
    return {
        "id": operation.id,
        "request_key": operation.request_key,
        "path_key": operation.path_key,
        "host": operation.host if rules.tells_hosts_apart(operation) else None,
        # Under a key, a success that came first has done the work just as well.
        "tried_since": None if operation.has_key else operation.first_at,
        "made_at": operation.made_at,
        "overruled_at": operation.overruled_at,
    }


def _is_retry(operation: Operation, succeeded_at: datetime) -> bool:
    return operation.has_key or operation.last_at <= succeeded_at <= operation.last_at + RETRY_WINDOW


def _split_at_success(unit: UnitOfWork, operation: Operation, news: _News) -> list[Operation]:
    """An equal keyless request that failed after the success was a new action."""
    if operation.has_key or news.succeeded_at is None or news.succeeded_at >= operation.last_at:
        return []
    logs = logs_by_operation([operation])[operation.id]
    before = [log for log in logs if log.started_at <= news.succeeded_at]
    if not is_untouched(operation, logs) or len(before) in (0, len(logs)):
        return []
    return [operation, *regroup(unit, operation, [logs[len(before) :], before])]
