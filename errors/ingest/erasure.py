"""Erasure from quarantine. Receipts stay: they are keyed hashes, and keep a re-sent log out."""

from errors.base.access.models import Application
from errors.base.core.mentions import Mentions
from errors.base.vault.keyring import unseal
from errors.ingest.models import QuarantinedRecord

BATCH = 1000
BATCH_BYTES = 16 * 1024**2


def search_quarantine(application: Application, user: Mentions, after_id: int) -> tuple[list[int], list[int]]:
    """The ids of the next batch, and of the user's records in it."""
    records = QuarantinedRecord.objects.filter(application=application, pk__gt=after_id).order_by("pk")
    ids, total = [], 0
    for record_id, size in records.values_list("pk", "size")[:BATCH]:
        if total < BATCH_BYTES:
            ids.append(record_id)
            total += size
    contents = records.filter(pk__in=ids).values_list("pk", "content")
    return ids, [pk for pk, content in contents if user.owns(unseal(content).decode(errors="replace"))]


def count_quarantined(application: Application, user: Mentions) -> int:
    count, searched = 0, [0]
    while searched:
        searched, theirs = search_quarantine(application, user, searched[-1])
        count += len(theirs)
    return count
