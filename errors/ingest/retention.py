from datetime import datetime, timedelta

from django.utils import timezone

from errors.base.core.batches import delete_some
from errors.ingest.ignored import KEPT_FOR
from errors.ingest.models import IgnoredCount, QuarantinedRecord, Receipt

# A re-sent record is recognised for this long, however short retention is.
RECEIPTS_LAST_AT_LEAST = timedelta(days=7)


def expire(before: datetime) -> bool:
    receipts = Receipt.objects.filter(received_at__lt=min(before, timezone.now() - RECEIPTS_LAST_AT_LEAST))
    quarantined = QuarantinedRecord.objects.filter(last_received_at__lt=before)
    ignored = IgnoredCount.objects.filter(last_at__lt=timezone.now() - KEPT_FOR)
    return delete_some(receipts) | delete_some(quarantined) | delete_some(ignored)
