import gzip

import pytest

from errors.base.core.problems import TooLarge, TooMany
from errors.base.web.clients import client_address
from errors.ingest.models import QuarantinedRecord
from errors.ingest.public import MAX_REQUEST_BYTES, spend_allowance
from errors.logs.models import ErrorLog
from errors.mobile.models import MobileLog
from tests.support.phones import phone_record

LOGS = "/api/v1/client-logs"


def test_phones_post_in_the_same_forms_and_get_the_same_answer_as_services(http):
    phone, one = http("mobile"), phone_record()
    lines = gzip.compress(
        b"\n".join([one, b"{broken", phone_record(), phone_record(system_message="x" * 70_000)])
    )

    assert phone.post(f"{LOGS}/", content=one).json()["accepted"] == 1
    answer = phone.post(LOGS, content=lines, headers={"Content-Encoding": "gzip"}).json()

    assert (answer["accepted"], answer["duplicates"], answer["quarantined"]) == (1, 1, 2)
    assert [error["index"] for error in answer["errors"]] == [1, 3]
    assert (MobileLog.objects.count(), ErrorLog.objects.count()) == (2, 0)
    assert set(QuarantinedRecord.objects.values_list("kind", flat=True)) == {"mobile"}


def test_refusals_are_named_and_a_browser_can_read_them(http, settings):
    phone, big = http("mobile"), b" " * (MAX_REQUEST_BYTES + 1)
    a_minutes_share = b"{}\n" * (settings.MOBILE_LOGS_PER_MINUTE // 5 - 1)
    answers = [
        http("ingest").post(LOGS, content=b"{}"),
        phone.post(LOGS, content=b"{}", headers={"Authorization": "Bearer wrong"}),
        phone.post(LOGS, content=gzip.compress(big), headers={"Content-Encoding": "gzip"}),
        phone.post(LOGS, content=b"[1]"),
        phone.post(LOGS, content=a_minutes_share),
        phone.post(LOGS, content=b"{}"),
    ]

    assert [answer.status_code for answer in answers] == [403, 401, 413, 422, 200, 429]
    assert {answer.headers["Access-Control-Allow-Origin"] for answer in answers} == {"*"}
    assert answers[-1].headers["Retry-After"] == "60"
    assert phone.get("/api/v1/mobile-logs").status_code == 403


def test_by_default_phones_behind_a_proxy_do_not_share_one_allowance(http, settings):
    phone, a_minutes_share = http("mobile"), b"{}\n" * (settings.MOBILE_LOGS_PER_MINUTE // 5)

    def post(content, address):
        return phone.post(LOGS, content=content, headers={"X-Forwarded-For": address}).status_code

    assert [post(a_minutes_share, "192.0.2.1"), post(b"{}", "192.0.2.1"), post(b"{}", "192.0.2.2")] == [
        200,
        429,
        200,
    ]


def test_a_noisy_address_leaves_the_others_their_allowance(db, settings):
    settings.MOBILE_LOGS_PER_MINUTE = 10
    spend_allowance(1, client_address("2001:db8::1", ""), logs=2, size=0)
    for host in range(2, 30):
        with pytest.raises(TooMany, match="One address"):
            spend_allowance(1, client_address(f"2001:db8::{host}", ""), logs=1, size=0)

    for host in range(4):
        spend_allowance(1, client_address(f"::ffff:192.0.2.{host}", ""), logs=2, size=0)
    with pytest.raises(TooMany, match="The application"):
        spend_allowance(1, "192.0.2.9", logs=1, size=0)
    spend_allowance(2, "192.0.2.9", logs=1, size=0)


def test_bytes_cost_allowance_too_and_a_request_that_could_never_fit_is_told_so(db, settings):
    settings.MOBILE_LOGS_PER_MINUTE = 100
    with pytest.raises(TooLarge, match="at most 20"):
        spend_allowance(1, "192.0.2.1", logs=21, size=0)

    spend_allowance(1, "192.0.2.1", logs=1, size=MAX_REQUEST_BYTES)
    with pytest.raises(TooMany):
        spend_allowance(1, "192.0.2.1", logs=1, size=0)
