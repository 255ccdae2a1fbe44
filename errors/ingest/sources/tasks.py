from errors.base.scheduling.tasks import periodic
from errors.ingest.sources.files.importer import import_next_upload
from errors.ingest.sources.inbox.draining import drain_all


@periodic(seconds=0.5)
def drain_inboxes() -> bool:
    return drain_all()


@periodic(seconds=2)
def import_uploads() -> bool:
    return import_next_upload()
