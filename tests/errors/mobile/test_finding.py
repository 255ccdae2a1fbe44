import html
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from errors.mobile import facets
from tests.support.logs import add_log
from tests.support.phones import add_phone_log, add_phone_logs, phone_record

LOGS = "/api/v1/mobile-logs"
DAY = timedelta(days=1)


@pytest.fixture
def logs(application, other_application):
    add_phone_log(other_application, version="2.0")
    return add_phone_logs(
        application,
        [
            phone_record(version="1.0", device_model="Pixel", timestamp=timezone.now() - 20 * DAY),
            phone_record(
                version="1.0", device_model="Pixel", system_message="Нет СЕТИ", connection_type="none"
            ),
            phone_record(version="2.0", device_model="Pixel", error_code="ERR-924"),
            phone_record(version="2.0", device_model="iPhone"),
        ],
    )


def test_the_list_filters_and_pages_newest_first(api, logs):
    client = api("engineer")

    def found(**query):
        return [
            logs.index(next(log for log in logs if log.pk == row["id"]))
            for row in client.get(LOGS, query).json()["results"]
        ]

    assert found() == [3, 2, 1, 0]
    assert found(version="2.0", device_model="Pixel") == found(q="924") == [2]
    assert found(cause="network") == found(q="нет сети") == [1]
    assert found(q=logs[0].correlation_id) == found(until=timezone.now() - DAY) == [0]
    second_page = client.get(client.get(LOGS, {"limit": 3}).json()["next"]).json()
    assert ([row["id"] for row in second_page["results"]], second_page["next"]) == ([logs[0].pk], None)


def test_counts_follow_the_window_and_the_filters(api, logs, monkeypatch):
    def counted(**query):
        answer = api().get(f"{LOGS}/facets", query).json()
        versions = {share["value"]: share["logs"] for share in answer["shares"]["version"]}
        return answer["causes"], versions, answer["sampled"]

    assert counted() == ({"app": 1, "backend": 1, "network": 1}, {"2.0": 2, "1.0": 1}, False)
    assert counted(cause="network") == ({"app": 1, "backend": 1, "network": 1}, {"1.0": 1}, False)
    assert counted(device_model="Pixel") == ({"backend": 1, "network": 1}, {"1.0": 1, "2.0": 1}, False)
    monkeypatch.setattr(facets, "SAMPLE", 1)
    assert counted(device_model="Pixel") == ({"backend": 1}, {"2.0": 1}, True)


def test_an_old_log_that_has_just_arrived_is_never_invisible(signed_in, logs):
    client = signed_in("engineer")
    page = client.get("/admin/mobile-logs/")
    link = re.search(r'href="([^"]*)">.*?</span> 1 received today, dated earlier', page.text)[1]

    assert logs[0] not in page.context["rows"].items
    for query in (html.unescape(link), f"?q={logs[0].correlation_id}"):
        assert client.get(f"/admin/mobile-logs/{query}").context["rows"].items == [logs[0]]


def test_one_log_blames_the_backend_before_any_worker_has_run(application, api):
    log = add_phone_log(application)
    add_log(application, correlation_id=log.correlation_id)

    answer = api().get(f"{LOGS}/{log.pk}").json()

    assert (answer["cause"], answer["evidence"][0]["sign"]) == ("backend", "server_log")


@pytest.mark.parametrize(
    "query",
    [
        "since=0001-01-01T00:00Z",
        "until=0001-01-01T00:00Z",
        "since=9999-01-01T00:00Z",
        "until=9999-12-31T23:59Z",
        "period=x",
    ],
)
def test_no_window_breaks_the_page(signed_in, logs, query):
    client = signed_in()
    client.cookies["errata_zone"] = "America/New_York"

    assert client.get(f"/admin/mobile-logs/?{query}").status_code in (200, 400)


def test_what_a_phone_sent_stays_text(application, signed_in):
    hostile = "<img src=x onerror=alert()>"
    fields = ("timestamp", "system_message", "screen", "version", "device_model", "correlation_id", "unknown")
    log = add_phone_log(application, **dict.fromkeys(fields, hostile))

    for address in (
        f"mobile-logs/?screen={hostile}",
        f"mobile-logs/{log.pk}/",
        f"timeline/?correlation_id={hostile}",
    ):
        page = signed_in().get(f"/admin/{address}").text
        assert "&lt;img" in page
        assert "<img src=x" not in page
