import pytest

from errors.ingest.sources.files.importer import import_file
from errors.ingest.sources.files.reading import JoinedChunks
from errors.logs.models import ErrorLog
from tests.support.logs import add_log


@pytest.mark.parametrize(
    ("given", "status", "no_replay"),
    [
        *(
            (each, 403, "refused")
            for each in (403.0, "403", "HTTP 403", "HTTP/1.1 403 Forbidden", "Forbidden")
        ),
        *((each, 500, "") for each in ("INTERNAL_SERVER_ERROR", "InternalServerError")),
        *((each, None, "") for each in (None, "", 0, -1, "-", "None")),
        *((each, None, "bad_status") for each in ("4O3", "4xx", 4030, 42, "отказ", True, {"code": 403})),
    ],
)
def test_a_request_is_replayable_only_if_its_status_is_absent_or_understood(
    application, given, status, no_replay
):
    log = add_log(application, http_status=given)

    assert (log.http_status, log.no_replay) == (status, no_replay)


def test_a_files_row_with_an_unreadable_status_waits_to_be_corrected(actor):
    def load(status):
        content = f"timestamp,message,http_status\n2026-01-01,one,\n2026-01-01,two,{status}\n"
        return list(import_file(actor, "logs.csv", JoinedChunks(iter([content.encode()]))))[-1]

    [refusal] = load("4O3").refusals
    assert (refusal["index"], "`http_status` cannot be read" in refusal["reason"]) == (1, True)

    load("403")
    assert list(ErrorLog.objects.order_by("id").values_list("http_status", flat=True)) == [None, 403]
