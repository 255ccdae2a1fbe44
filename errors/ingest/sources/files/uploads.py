"""Keeps an uploaded file in the database, where any worker finds it, until it has been imported."""

from functools import partial

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.core.text import clean
from errors.base.vault.keyring import seal
from errors.ingest.sources.models import Upload, UploadPart, UploadState

PART_BYTES = 1024 * 1024


def open_uploads() -> QuerySet[Upload]:
    return Upload.objects.filter(state__in=(UploadState.WAITING, UploadState.RUNNING))


@transaction.atomic
def add_upload(actor: Actor, file: UploadedFile) -> Upload:
    actor.require(Upload.access.change)
    upload = Upload.objects.create(
        application=actor.application,
        name=clean(file.name or "", 200),
        created_by=actor.name,
        size=file.size or 0,
    )
    for part in iter(partial(file.read, PART_BYTES), b""):
        UploadPart.objects.create(upload=upload, content=seal(part))
    audit(actor, "file.import", upload, after={"size": upload.size})
    return upload


@transaction.atomic
def stop_upload(actor: Actor, upload_id: int) -> Upload:
    """The logs that it has stored stay."""
    actor.require(Upload.access.change)
    upload = actor.get(Upload.objects.all(), pk=upload_id)
    if end_upload(upload.pk, UploadState.STOPPED):
        audit(actor, "file.stop", upload)
    upload.refresh_from_db()
    return upload


@transaction.atomic
def end_upload(upload_id: int, state: UploadState, problem: str = "") -> bool:
    """False if it had already ended."""
    ended = open_uploads().filter(pk=upload_id).update(state=state, problem=problem)
    UploadPart.objects.filter(upload_id=upload_id).delete()
    return bool(ended)
