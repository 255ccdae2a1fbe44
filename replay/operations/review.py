"""Brings operations up to date with all that is known about their work, so that only lost work is sent."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from errors.base.access.models import Application
from replay.models import Operation, State
from replay.models.operations import DONE, Withheld
from replay.operations.chains import apply_chains
from replay.operations.later_news import apply_later_news
from replay.operations.rules import Rules
from replay.operations.upgrading import upgrade
from replay.successes.models import UnmatchedSuccesses
from replay.transactions.endings import is_undecided
from replay.transactions.unit_of_work import UnitOfWork, replay_transaction

BATCH = 1000
MAX_KEYS = 5000


def review(unit: UnitOfWork, operations: Iterable[Operation], rules: Rules) -> None:
    """May close or withhold an operation, and then releases its pending item."""
    operations = list(operations)
    operations += upgrade(unit, operations)
    apply_later_news(unit, [each for each in operations if is_undecided(each)], rules)
    apply_chains(unit, operations)


def review_these(rules: Rules, operation_ids: Collection[int]) -> None:
    if operation_ids:
        with replay_transaction(rules.application.pk) as unit:
            review(unit, unit.load(Operation, operation_ids).values(), rules)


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
