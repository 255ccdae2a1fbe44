import pytest

from errors.logs.models import ErrorLog
from errors.reporting.opensearch.documents import Subject, document_of


@pytest.mark.parametrize(
    ("extra", "level"),
    [("", "error"), ('{"level":"WARN"}', "warning"), ('{"level":60}', "fatal"), ('{"level":[]}', "error")],
)
def test_a_document_has_its_logs_level(extra, level):
    assert document_of(Subject(ErrorLog(extra=extra), "default", ""))["log"] == {"level": level}
