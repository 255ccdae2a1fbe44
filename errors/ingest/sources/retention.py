from datetime import datetime

from errors.ingest.sources.models import Upload

BATCH = 20


def expire(before: datetime) -> bool:
    old = list(Upload.objects.filter(created_at__lt=before).values_list("id", flat=True)[:BATCH])
    Upload.objects.filter(id__in=old).delete()
    return len(old) == BATCH
