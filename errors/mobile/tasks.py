from django.db import transaction
from django.utils import timezone

from errors.base.scheduling.tasks import periodic
from errors.mobile.models import MobileLog
from errors.mobile.rollups import SERVER_LOG_WAIT, add_to_totals
from errors.mobile.writing import MOBILE_FEED, follow_server_logs, lock_mobile_logs

BATCH = 2000


@periodic(seconds=1)
def explain_mobile_logs() -> bool:
    return MOBILE_FEED.read(follow_server_logs, limit=5000)


@periodic(seconds=15)
@transaction.atomic
def count_unexplained() -> bool:
    lock_mobile_logs()
    due = MobileLog.objects.filter(counted=False, received_at__lt=timezone.now() - SERVER_LOG_WAIT)
    logs = list(due.only("application", "cause")[:BATCH])
    add_to_totals(logs)
    MobileLog.objects.filter(pk__in=[log.pk for log in logs]).update(counted=True)
    return len(logs) == BATCH
