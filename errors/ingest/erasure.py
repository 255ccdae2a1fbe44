"""Erasure from quarantine. Receipts stay: they are keyed hashes, and keep a re-sent log out."""

from errors.access.models import Application
from errors.core.mentions import Mentions
from errors.ingest.models import QuarantinedRecord
from errors.vault.keyring import unseal

BATCH = 1000
BATCH_BYTES = 16 * 1024**2


def erase_quarantined(application: Application, mentions: Mentions, *, after_id: int) -> list[int]:
    """Searches the next batch and deletes the records that hold the id. Returns the ids that it searched."""
    records = QuarantinedRecord.objects.filter(application=application, pk__gt=after_id).order_by("pk")
    ids, total = [], 0
    for record_id, size in records.values_list("pk", "size")[:BATCH]:
        if total < BATCH_BYTES:
            ids.append(record_id)
            total += size
    contents = records.filter(pk__in=ids).values_list("pk", "content")
    records.filter(pk__in=[pk for pk, content in contents if mentions.found_in(unseal(content))]).delete()
    return ids
