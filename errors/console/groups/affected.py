"""Which users each group has affected. `Triage.users` is kept equal to a group's rows."""

from collections import Counter
from collections.abc import Iterable
from datetime import date

from django.db import transaction
from django.db.models import QuerySet

from errors.base.core.sql import as_json, lock_until_commit, run_sql
from errors.console.groups.feeds import TRIAGE_FEED
from errors.console.groups.models import AffectedUser
from errors.console.groups.rows import locked_rows, save_rows


def count_users(logs: Iterable[tuple[int, int, str, date]]) -> Counter[int]:
    """Takes (application id, group id, user id, day of receipt). Counts each group's new users."""
    rows = run_sql(__package__, "count_users", {"logs": as_json(list(logs))})
    return Counter(dict(rows))


@transaction.atomic
def forget_users(users: QuerySet[AffectedUser]) -> int:
    # The feed may be holding logs that it read before they were erased.
    lock_until_commit(f"feed {TRIAGE_FEED.name}")
    found = list(users)
    gone = Counter(user.group_id for user in found)
    rows = locked_rows({user.group_id: user.application_id for user in found})
    for triage in rows:
        triage.users -= gone[triage.pk]
    save_rows(rows, "users")
    AffectedUser.objects.filter(pk__in=[user.pk for user in found]).delete()
    return len(found)
