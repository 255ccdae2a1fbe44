"""A file may be named after the user whose logs it holds."""

from pathlib import PurePath

from errors.base.access.models import Application
from errors.base.core.mentions import ERASED, Mentions
from errors.base.core.text import clean
from errors.ingest.sources.models import Upload

MAX_NAME_LENGTH = 200


def count_uploads(application: Application, user: Mentions) -> int:
    return len(_new_names(application, user))


def erase_uploads(application: Application, user: Mentions) -> None:
    for upload_id, name in _new_names(application, user).items():
        Upload.objects.filter(pk=upload_id).update(name=clean(name, MAX_NAME_LENGTH))


def file_name_without(user: Mentions, name: str) -> str:
    """The ending is set aside first, or it would pass for a part of a longer id."""
    stem = name
    while PurePath(stem).suffix in (".gz", ".zst", ".csv", ".json", ".jsonl", ".ndjson", ".log", ".txt"):
        stem = stem.rpartition(".")[0]
    return user.replace(stem, ERASED) + name[len(stem) :]


def _new_names(application: Application, user: Mentions) -> dict[int, str]:
    uploads = Upload.objects.filter(user.may_be_in("name"), application=application)
    return {
        upload_id: new
        for upload_id, name in uploads.values_list("pk", "name")
        if (new := file_name_without(user, name)) != name
    }
