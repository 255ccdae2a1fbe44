from datetime import datetime, timedelta

from django.utils import timezone

from errors.base.core.batches import delete_some
from errors.ingest.models import QuarantinedRecord, Receipt

# A re-sent record is recognised for this long, however short retention is.
RECEIPTS_LAST_AT_LEAST = timedelta(days=7)


def expire(before: datetime) -> bool:
    receipts = Receipt.objects.filter(received_at__lt=min(before, timezone.now() - RECEIPTS_LAST_AT_LEAST))
    return delete_some(receipts) | delete_some(QuarantinedRecord.objects.filter(last_received_at__lt=before))
