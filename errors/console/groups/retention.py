from datetime import datetime

from errors.console.groups.affected import forget_users
from errors.console.groups.models import AffectedUser

BATCH = 5000


def expire(before: datetime) -> bool:
    """User ids go with their logs. A group's status and history stay, as the group does."""
    return forget_users(AffectedUser.objects.filter(received_on__lt=before.date())[:BATCH]) == BATCH
