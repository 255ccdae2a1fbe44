"""Stores a file's batches: at once for the command line, and in a worker for an upload."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from django.db import InterfaceError, OperationalError, transaction
from django.utils.translation import gettext_noop

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.core.problems import Invalid
from errors.base.vault.keyring import unseal
from errors.ingest.batches import Batch
from errors.ingest.isolating import store_usable
from errors.ingest.reasons import template
from errors.ingest.rules import Rules
from errors.ingest.sources.files.reading import JoinedChunks, file_batches
from errors.ingest.sources.files.uploads import end_upload, open_uploads
from errors.ingest.sources.models import Upload, UploadState

FAILED = template(gettext_noop("Errata failed (%(cause)s). See its log."))
REFUSALS_KEPT = 20
# A turn skips what earlier ones stored, and then lasts several times as long as the skipping took.
TURN_SECONDS, MAX_TURN_SECONDS = 5, 180
TURN_PER_SKIP = 5

logger = logging.getLogger(__name__)


def import_file(actor: Actor, name: str, file: JoinedChunks) -> Iterator[Upload]:
    """Yields the totals after each commit. Raises Invalid; what was stored until then stays."""
    actor.require(Upload.access.change)
    audit(actor, "file.import", name)
    totals = Upload(name=name)
    for batch in _one_ahead(file_batches(Rules(actor.application), file)):
        _store_and_count(batch, totals)
        yield totals


def _one_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Reads the next batch while PostgreSQL writes this one."""
    with ThreadPoolExecutor(1, "read-file") as thread:
        coming = thread.submit(next, batches, None)
        while batch := coming.result():
            coming = thread.submit(next, batches, None)
            yield batch


def import_next_upload() -> bool:
    """Works on the oldest open upload. It runs as one periodic job, so imports take one worker at most."""
    upload = open_uploads().order_by("id").first()
    if upload is None:
        return False
    upload.state = UploadState.RUNNING
    open_uploads().filter(pk=upload.pk).update(state=upload.state)
    try:
        _take_turn(upload)
    except Invalid as problem:
        end_upload(upload.pk, UploadState.STOPPED, str(problem))
    except (OperationalError, InterfaceError):
        raise  # The next run goes on from the last commit.
    except Exception as error:
        logger.exception("An import failed")
        end_upload(upload.pk, UploadState.STOPPED, FAILED % {"cause": type(error).__name__})
    return True


def _take_turn(upload: Upload) -> None:
    file = JoinedChunks(_parts(upload))
    began, deadline = time.monotonic(), None
    for batch in file_batches(Rules(upload.application), file, skip=upload.records):
        deadline = deadline or _end_of_turn(began)
        with transaction.atomic():
            current = open_uploads().select_for_update().filter(pk=upload.pk).first()
            if current is None or current.records != upload.records:
                return  # It was stopped, or another worker took over.
            _store_and_count(batch, upload)
            upload.bytes_read = file.bytes_read
            upload.save()
        if time.monotonic() >= deadline:
            return
    end_upload(upload.pk, UploadState.FINISHED)


def _end_of_turn(began: float) -> float:
    now = time.monotonic()
    return now + min(max(TURN_SECONDS, TURN_PER_SKIP * (now - began)), MAX_TURN_SECONDS)


def _parts(upload: Upload) -> Iterator[bytes]:
    last = 0
    while part := upload.parts.filter(id__gt=last).order_by("id").first():
        last = part.pk
        yield unseal(part.content)


def _store_and_count(batch: Batch, totals: Upload) -> None:
    [summary] = store_usable([batch])
    for error in summary.errors[: REFUSALS_KEPT - len(totals.refusals)]:
        totals.refusals.append(error | {"index": totals.records + error["index"]})
    totals.accepted += summary.accepted
    totals.duplicates += summary.duplicates
    totals.quarantined += summary.quarantined
    totals.ignored += summary.ignored
