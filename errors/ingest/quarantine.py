"""Reading, resubmitting and discarding quarantined records, and searching them for an erased user."""

from collections.abc import Collection
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from errors.base.core.mentions import Mentions
from errors.base.core.problems import Unusable
from errors.base.jsontext import split_records
from errors.base.vault.keyring import unseal
from errors.ingest.batches import Batch, store
from errors.ingest.intake import Arrival, kind_named
from errors.ingest.isolating import refuse_unwritable
from errors.ingest.models import QuarantinedRecord
from errors.ingest.reasons import translated
from errors.ingest.rules import Rules

# One call reads at most this much, so that it answers within seconds.
RECORDS_PER_CALL = 5000
BYTES_PER_CALL = 64 * 1024 * 1024
# One step of an erasure's search.
SEARCH_RECORDS = 1000
SEARCH_BYTES = 16 * 1024 * 1024


@dataclass
class Outcome:
    """What became of the records that left the quarantine."""

    stored: int
    # They had been stored before.
    duplicates: int
    # They read as ordinary log lines.
    ignored: int


@dataclass
class Resubmission(Outcome):
    still_refused: int
    # To go on, resubmit again with this as `before`.
    next_before: int | None


@transaction.atomic
def reveal(actor: Actor, record_id: int) -> bytes:
    actor.require(QuarantinedRecord.reveal_access.change)
    record = actor.get(QuarantinedRecord.objects.all(), pk=record_id)
    audit(actor, "quarantine.reveal", record_id)
    return unseal(record.content)


@transaction.atomic
def resubmit(actor: Actor, ids: Collection[int] | None, *, before: int | None = None) -> Resubmission:
    """Reads records again as they are, newest first, such as after a limit was raised. None means all."""
    actor.require(QuarantinedRecord.access.change)
    chosen = _chosen(actor, ids).order_by("-id")
    candidates = list(
        (chosen.filter(id__lt=before) if before else chosen).values_list("id", "size")[: RECORDS_PER_CALL + 1]
    )
    taken, size = [], 0
    for record_id, record_size in candidates[:RECORDS_PER_CALL]:
        if size < BYTES_PER_CALL:
            taken.append(record_id)
            size += record_size
    rules = Rules(actor.application)
    # Locked in the order in which ingest counts further copies.
    locked = QuarantinedRecord.objects.select_for_update().filter(id__in=taken).order_by("digest")
    records = sorted(locked, key=lambda record: record.pk)
    batches = {record: _read(record, [unseal(record.content)], rules) for record in records}
    refuse_unwritable([batch for batch in batches.values() if not batch.refused])
    usable = {record.pk: batch for record, batch in batches.items() if not batch.refused}
    refused = [record for record in batches if record.pk not in usable]
    for record in refused:
        record.reason = batches[record].refused[0][1]
    QuarantinedRecord.objects.bulk_update(refused, ["reason"], batch_size=200)
    QuarantinedRecord.objects.filter(id__in=usable).delete()
    outcome = vars(_store(list(usable.values())))
    audit(actor, "quarantine.resubmit", f"{len(taken)} records", after=outcome)
    next_before = taken[-1] if len(taken) < len(candidates) else None
    return Resubmission(**outcome, still_refused=len(refused), next_before=next_before)


@transaction.atomic
def correct(actor: Actor, record_id: int, content: bytes) -> Outcome:
    """Stores a corrected record or array in place of the quarantined one, which stays if any is refused."""
    actor.require(QuarantinedRecord.reveal_access.change)
    record = actor.get(QuarantinedRecord.objects.select_for_update().defer("content"), pk=record_id)
    items = split_records(content, limit=len(content)) if content.lstrip().startswith(b"[") else []
    batch = _read(record, items or [content], Rules(actor.application))
    refuse_unwritable([batch])
    if batch.refused:
        index, reason, _raw = batch.refused[0]
        place = _("Record %(number)s:") % {"number": index + 1} if len(items) > 1 else ""
        raise Unusable(f"{place} {translated(reason)}".lstrip())
    if not batch.rows:
        raise Unusable(_("This reads as an ordinary log line, not as a failure."))
    record.delete()
    outcome = _store([batch])
    audit(actor, "quarantine.correct", record_id, after=vars(outcome))
    return outcome


@transaction.atomic
def discard(actor: Actor, ids: Collection[int] | None) -> int:
    """For good. None means all."""
    actor.require(QuarantinedRecord.discard_access.change)
    count, _by_model = _chosen(actor, ids).delete()
    audit(actor, "quarantine.discard", f"{count} records", before={"ids": None if ids is None else list(ids)})
    return count


def search_quarantine(application: Application, user: Mentions, after_id: int) -> tuple[list[int], list[int]]:
    """The ids of the next batch, and of the user's records in it."""
    records = QuarantinedRecord.objects.filter(application=application, pk__gt=after_id).order_by("pk")
    ids, total = [], 0
    for record_id, size in records.values_list("pk", "size")[:SEARCH_RECORDS]:
        if total < SEARCH_BYTES:
            ids.append(record_id)
            total += size
    contents = records.filter(pk__lte=max(ids, default=0)).values_list("pk", "content")
    return ids, [pk for pk, content in contents if user.owns(unseal(content).decode(errors="replace"))]


def count_quarantined(application: Application, user: Mentions) -> int:
    count, searched = 0, [0]
    while searched:
        searched, theirs = search_quarantine(application, user, searched[-1])
        count += len(theirs)
    return count


def _chosen(actor: Actor, ids: Collection[int] | None) -> QuerySet[QuarantinedRecord]:
    records = QuarantinedRecord.objects.filter(application=actor.application).defer("content")
    return records if ids is None else records.filter(id__in=ids)


def _read(record: QuarantinedRecord, contents: list[bytes], rules: Rules) -> Batch:
    arrival = Arrival(rules, record.source, timezone.now(), quarantined_at=record.received_at)
    return Batch(contents, kind_named(record.kind), arrival)


def _store(batches: list[Batch]) -> Outcome:
    summaries = store(batches)
    return Outcome(
        stored=sum(each.accepted for each in summaries),
        duplicates=sum(each.duplicates for each in summaries),
        ignored=sum(each.ignored for each in summaries),
    )
