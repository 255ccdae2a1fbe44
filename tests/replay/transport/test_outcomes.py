from datetime import UTC, datetime

import pytest

from errors.base.core.outbound import parse_retry_after
from replay.transport.answers import read_error_code

NOON = datetime(2027, 1, 4, 12, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        (" 120 ", 120),
        ("9" * 400, 3600),
        ("Mon, 04 Jan 2027 12:00:30 GMT", 30),
        ("Mon Jan  4 12:00:30 2027", 30),
        ("Mon, 04 Jan 2027 11:00:00 GMT", 0),
        ("Fri, 31 Dec 9999 23:59:59 GMT", 3600),
        *[(text, None) for text in ("", "-1", "nan", "²", f"Mon, 04 Jan {'9' * 30} 12:00:30 GMT")],
    ],
)
def test_retry_after_is_seconds_or_a_date_and_is_capped(header, seconds):
    assert parse_retry_after(header, now=NOON) == seconds


@pytest.mark.parametrize(
    "answer",
    [
        b"<h1>ERR-702</h1>",
        b'["ERR-702"]',
        b'{"error_code": ["ERR-702"]}',
        b'{"error_code": "ERR-702\\u0000"}',
        b'{"error_code": "\xff"}',
        b'{"echo": {"error_code": "ERR-702"}}',
        b'{"error_code": "ERR-702", "cut": "sho',
        b'{"a":' + b"[" * 16_000,
    ],
    ids=range(8),
)
def test_only_a_well_formed_answer_gives_an_error_code(answer):
    assert read_error_code(answer) == ""
