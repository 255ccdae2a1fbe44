import json

import pytest

from errors.ingest.batches import ingest
from tests.support.logs import add_log, record


def counts(application, *records):
    summary = ingest(application, records)
    return summary.accepted, summary.duplicates


def test_an_event_id_is_stored_once_in_each_service_and_application(application, other_application):
    assert counts(application, record(event_id="e1"), record(event_id="e1")) == (1, 1)
    assert counts(application, record(event_id="e1"), record(event_id="e2")) == (1, 1)
    assert counts(application, record(event_id="e1", service_name="other")) == (1, 0)
    assert counts(other_application, record(event_id="e1")) == (1, 0)


def test_a_record_with_a_timestamp_is_known_by_its_content_however_it_is_laid_out(application):
    first = record(raw_payload="a=1")
    again = json.dumps(json.loads(first), indent=2, sort_keys=True).encode()
    assert counts(application, first, again, first.replace(b"a=1", b"a=2")) == (2, 1)


def test_without_an_id_or_a_time_equal_records_are_separate_failures(application):
    assert counts(application, b'{"message": "m"}', b'{"message": "m"}') == (2, 0)


def multipart(boundary, text="milk"):
    body = f'--{boundary}\r\nContent-Disposition: form-data; name="a"\r\n\r\n{text}\r\n--{boundary}--\r\n'
    return {"raw_payload": body, "content_type": f"multipart/form-data; boundary={boundary}"}


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ({}, {}, True),
        ({}, {"method": "post"}, True),
        ({"idempotency_key": "k"}, {"idempotency_key": "k", "raw_payload": "other"}, True),
        (multipart("one"), multipart("two"), True),
        ({"user_id": "", "correlation_id": "c"}, {"user_id": "", "correlation_id": "c"}, True),
        ({"user_id": ""}, {"user_id": ""}, False),
        ({"idempotency_key": "k"}, {"idempotency_key": "l"}, False),
        (multipart("one"), multipart("two", "rice"), False),
        ({}, {"user_id": "usr_2"}, False),
        ({}, {"service_name": "other"}, False),
        ({}, {"method": "PUT"}, False),
        ({"endpoint": "/orders/1"}, {"endpoint": "/orders/2"}, False),
        ({"raw_payload": {"cvv": "111"}}, {"raw_payload": {"cvv": "222"}}, False),
    ],
)
def test_which_logs_may_be_one_operation(application, first, second, same):
    one, other = (add_log(application, **{"raw_payload": "same"} | fields) for fields in (first, second))
    assert (one.fingerprint == other.fingerprint) is same
