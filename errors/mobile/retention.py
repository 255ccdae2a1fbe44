from datetime import datetime

from django.db import transaction

from errors.logs.clocks import MAX_CLOCK_LEAD
from errors.mobile.models import FacetRollup, FacetValue, MobileLog
from errors.mobile.rollups import add_to_totals, roll_up
from errors.mobile.writing import lock_mobile_logs

BATCH = 2000


@transaction.atomic
def expire(before: datetime) -> bool:
    lock_mobile_logs()
    old = MobileLog.objects.filter(received_at__lt=before).order_by("received_at")
    logs = list(old.defer("system_message", "extra")[:BATCH])
    roll_up(removed=logs)
    add_to_totals([log for log in logs if not log.counted])
    MobileLog.objects.filter(pk__in=[log.pk for log in logs]).delete()
    if len(logs) == BATCH:
        return True
    FacetRollup.objects.filter(bucket__lt=before + MAX_CLOCK_LEAD, logs=0).delete()
    FacetValue.objects.filter(day__lt=before.date()).delete()
    return False
