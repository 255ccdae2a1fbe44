"""The hashes of erased ids go when the logs of that day would have."""

from datetime import datetime

from errors.base.core.batches import delete_some
from errors.ingest.models import ErasedId
from errors.privacy.models import Erasure


def expire(before: datetime) -> bool:
    Erasure.objects.filter(finished_at__lt=before, digest__isnull=False).update(digest=None)
    return delete_some(ErasedId.objects.filter(erased_at__lt=before))
