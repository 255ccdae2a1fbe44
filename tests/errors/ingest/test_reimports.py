import json
from datetime import timedelta

import pytest
from django.utils import timezone

from errors.ingest.batches import ingest
from errors.ingest.sources.files.importer import import_file
from errors.ingest.sources.files.reading import JoinedChunks
from errors.logs.models import ErrorLog
from errors.privacy.erasing import erase_user
from tests.support.logs import add_log, record


def exported(api, file_format):
    return b"".join(api().get("/api/v1/error-logs/export", {"as": file_format}).streaming_content)


def imported(actor, content):
    *_, totals = import_file(actor, "export", JoinedChunks(iter([content])))
    return totals.accepted, totals.duplicates, totals.quarantined


@pytest.fixture
def logs(application):
    return [
        add_log(application, **fields)
        for fields in (
            {},
            {"timestamp": None},
            {"timestamp": "1970-01-01T00:00:00Z"},
            {"timestamp": timezone.now() - timedelta(days=400)},
            {"raw_payload": {"password": "hunter2-secret"}, "headers": {"X-Shop": "7"}},
            {"id": "the sender's own", "message": "=long " * 9000, "user_id": "leaving"},
        )
    ]


@pytest.mark.parametrize("file_format", ["csv", "ndjson"])
def test_an_export_brings_back_only_the_logs_that_are_gone(actor, api, logs, file_format):
    content = exported(api, file_format)
    erase_user(actor, "leaving")
    assert imported(actor, content) == (0, 6, 0)

    ErrorLog.objects.filter(pk=logs[0].pk).delete()

    assert imported(actor, content) == (1, 5, 0)
    assert imported(actor, content) == (0, 6, 0)


def test_posting_an_export_adds_nothing_either(application, other_application, api, logs):
    lines = exported(api, "ndjson").splitlines()

    assert ingest(application, lines).duplicates == ingest(other_application, lines).accepted == 6


def test_a_senders_own_id_is_not_taken_for_ours(application):
    log = add_log(application)
    others = [record(id=log.id), record(id=log.id, timestamp=log.timestamp, service_name="pay")]

    assert ingest(application, others).accepted == 2
    assert json.loads(ErrorLog.objects.latest("id").extra) == {"id": log.id}
