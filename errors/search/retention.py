from datetime import datetime

from errors.search.models import Segment

BATCH = 200


def expire(before: datetime) -> bool:
    expired = list(Segment.objects.filter(last_received_at__lt=before).values_list("id", flat=True)[:BATCH])
    Segment.objects.filter(id__in=expired).delete()
    return len(expired) == BATCH
