"""Brings operations up to date with all that is known about their work, so that only lost work is sent."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, Exists, Max, Min, OuterRef, Q

from errors.base.access.models import Application
from errors.base.core.prepared import run_prepared_sql
from errors.base.core.sql import id_array
from errors.ingest.work import MAX_DURATION
from errors.logs.clocks import MAX_CLOCK_LEAD
from errors.logs.partitions import NAME_PREFIX
from replay.models import Operation, State
from replay.models.operations import DONE, Withheld
from replay.operations.chains import MOMENTS, apply_chains
from replay.operations.later_news import apply_later_news
from replay.operations.rules import Rules
from replay.operations.upgrading import upgrade
from replay.successes.models import UnmatchedSuccesses
from replay.transactions.endings import is_undecided
from replay.transactions.unit_of_work import UnitOfWork, replay_transaction

BATCH = 1000
MAX_KEYS = 5000


class _Times(NamedTuple):
    """Of some operations' logs. They name the partitions to look in."""

    first_received: datetime
    last_received: datetime
    first_happened: datetime
    last_happened: datetime


def review(unit: UnitOfWork, operations: Iterable[Operation], rules: Rules) -> None:
    """May close or withhold an operation, and then releases its pending item."""
    if not (operations := list(operations)):
        return
    operations += upgrade(unit, operations)
    received = [each.log_received_at for each in operations]
    happened = [each.log_timestamp for each in operations]
    times = _Times(min(received), max(received), min(happened), max(happened))
    worth = _worth_reviewing(unit.application_id, [each.id for each in operations], times)
    # The query cannot see what this transaction has yet to save.
    operations = [each for each in operations if each.id in worth or each.withheld or each.outer_id]
    apply_later_news(unit, [each for each in operations if is_undecided(each)], rules)
    apply_chains(unit, operations)


def review_these(rules: Rules, operation_ids: Collection[int]) -> None:
    """Takes the lock only for those that may change, a batch at a time."""
    ids = list(operation_ids)
    found = Operation.objects.filter(id__any=set(ids)).aggregate(
        first_received=Min("log_received_at"),
        last_received=Max("log_received_at"),
        first_happened=Min("log_timestamp"),
        last_happened=Max("log_timestamp"),
        in_format_1=Count("id", filter=Q(request_key=None)),
    )
    if not found.pop("in_format_1") and found["first_received"]:
        worth = _worth_reviewing(rules.application.pk, ids, _Times(**found))
        ids = [each for each in ids if each in worth]
    for first in range(0, len(ids), BATCH):
        with replay_transaction(rules.application.pk) as unit:
            review(unit, unit.load(Operation, ids[first : first + BATCH]).values(), rules)


def _worth_reviewing(application_id: int, operation_ids: list[int], times: _Times) -> set[int]:
    where = {
        "application_id": application_id,
        "ids": id_array(operation_ids),
        "since": times.first_received,
        "until": times.last_received,
        "others_since": times.first_happened - MAX_DURATION,
        "others_until": times.last_happened + MOMENTS + MAX_DURATION,
        "slack": MOMENTS,
        "clock_lead": MAX_CLOCK_LEAD,
        "partition_prefix": NAME_PREFIX,
    }
    return {operation_id for (operation_id,) in run_prepared_sql(__package__, "worth_reviewing", where)}


@transaction.atomic
def match_successes() -> bool:
    """Finds the operations of a batch of new successes, and says whether there may be more.

    Folding looks for the successes of new operations under the same lock, so one of the two sees the other.
    """
    waiting = UnmatchedSuccesses.objects.select_for_update(skip_locked=True).order_by("id")
    first = waiting.first()
    if first is None:
        return False
    ids, total = [], 0
    for row_id, size in waiting.filter(application=first.application_id).values_list("id", "keys__len")[
        :BATCH
    ]:
        ids.append(row_id)
        if (total := total + size) >= MAX_KEYS:
            break
    taken = UnmatchedSuccesses.objects.filter(id__in=ids)
    keys = [key for each in taken.values_list("keys", flat=True) for key in each]
    with replay_transaction(first.application_id) as unit:
        found = Operation.objects.filter(Q(request_key__in=keys) | Q(path_key__in=keys)).exclude(
            base_state__in=DONE
        )
        if operations := [each for each in unit.track(found) if is_undecided(each)]:
            apply_later_news(unit, operations, Rules(first.application))
    taken.delete()
    return True


def review_withheld() -> bool:
    """Looks again at operations that waited for another one. Says whether there may be more."""
    waiting = Operation.objects.exclude(withheld="").filter(
        state__in=[State.OPEN, State.REJECTED, State.FAILED]
    )
    outer_done = Exists(Operation.objects.filter(id=OuterRef("outer_id"), base_state__in=DONE))
    in_doubt = Exists(Operation.objects.filter(path_key=OuterRef("path_key"), doubt=True))
    left_to_outer = Q(outer_done, withheld__in=[Withheld.OUTER, Withheld.OUTER_STUCK, Withheld.DUPLICATE])
    due = waiting.filter(left_to_outer | Q(~in_doubt, withheld=Withheld.LATER_IN_DOUBT))
    by_application = defaultdict(list)
    for application_id, operation_id in due.values_list("application_id", "id")[:BATCH]:
        by_application[application_id].append(operation_id)
    for application in Application.objects.filter(id__in=by_application):
        review_these(Rules(application), by_application[application.pk])
    return sum(map(len, by_application.values())) == BATCH
