"""Removes affected users from groups. `Triage.users` is kept equal to a group's rows."""

from collections import Counter
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet

from errors.console.groups.models import AffectedUser, hold_feed, locked_rows, save_rows

BATCH = 5000


def expire(before: datetime) -> bool:
    """User ids go with their logs. A group's status and history stay, as the group does."""
    return forget_users(AffectedUser.objects.filter(received_on__lt=before.date())[:BATCH]) == BATCH


@transaction.atomic
def forget_users(users: QuerySet[AffectedUser]) -> int:
    # The feed may be holding logs that it read before they were erased.
    hold_feed()
    found = list(users)
    gone = Counter(user.group_id for user in found)
    rows = locked_rows({user.group_id: user.application_id for user in found})
    for triage in rows:
        triage.users -= gone[triage.pk]
    save_rows(rows, "users")
    AffectedUser.objects.filter(pk__in=[user.pk for user in found]).delete()
    return len(found)
