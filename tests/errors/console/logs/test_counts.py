"""A figure on the log list is the length of the list that it links to, for anyone who opens the link."""

import html
import re
from datetime import UTC, datetime, timedelta
from itertools import count
from urllib.parse import urlencode

import pytest
from django.utils import timezone

from errors.console.logs.models import SavedView
from tests.support.logs import add_log, add_logs, record
from tests.support.phones import add_phone_logs, phone_record

LIST = "/admin/logs/"


def listed(page):
    return [log.id for log in page.context["rows"]]


def test_dates_from_the_picker_mean_the_same_in_another_zone(application, signed_in):
    noon = (datetime.now(UTC) - timedelta(days=2)).replace(hour=12, minute=0)
    log, _ = add_logs(application, [record(timestamp=noon), record(timestamp=noon + timedelta(hours=7))])
    picked = {"since": f"{noon:%Y-%m-%d}T14:00", "until": f"{noon:%Y-%m-%d}T16:00"}
    client = signed_in()
    client.cookies["errata_zone"] = "Europe/Moscow"
    address = client.get(LIST, picked).url
    client.post(f"{LIST}views/add/", {"name": "Noon", "filter": urlencode(picked)})

    client.cookies["errata_zone"] = "America/Bogota"

    assert listed(client.get(address)) == listed(client.get(LIST, SavedView.objects.get().parameters))
    assert listed(client.get(address)) == [log.id]


@pytest.mark.parametrize(
    "address", [f"{LIST}?since=24h", "/admin/", "/admin/mobile-logs/?period=24h", "group"]
)
def test_the_first_bar_lists_what_it_counts(application, signed_in, address):
    edge = timezone.now() - timedelta(days=1)
    times = [edge + timedelta(minutes=minutes) for minutes in range(-59, 60, 7)]
    logs = add_logs(application, [record(timestamp=each) for each in times])
    add_phone_logs(application, [phone_record(timestamp=each) for each in times])
    client = signed_in()

    page = client.get(f"/admin/groups/{logs[0].group_id}/?period=24h" if address == "group" else address)

    zoom = html.unescape(re.search('data-zoom="([^"]+)"', page.text)[1]).partition("?")[0]
    for bar in page.context["chart"].layout()["bars"][:2]:
        window = {name: bar[name].isoformat() for name in ("since", "until")}
        assert len(client.get(zoom, window).context["rows"]) == sum(part["value"] for part in bar["parts"])


def test_each_facet_lists_what_it_counts(application, api):
    fields = [
        {"endpoint": "/api/v1/users/me"},
        {"endpoint": "/api/v1/users/me", "route": "/users/{name}"},
        *({"error_code": code} for code in ("A,B", "A", "B", "C,")),
    ]
    add_logs(application, [record(**each) for each in fields])
    client = api()

    def rows(**parameters):
        return len(client.get("/api/v1/error-logs", parameters).json()["results"])

    facets = client.get("/api/v1/error-logs/facets").json()["facets"]
    for name in ("endpoint", "error_code"):
        assert [rows(**{name: each["value"]}) for each in facets[name]] == [
            each["count"] for each in facets[name]
        ]
    assert (rows(error_code="B,A"), rows(endpoint="/api/v1/users/me")) == (2, 2)


def test_a_slow_machine_counts_a_search_the_same(application, signed_in, monkeypatch):
    add_logs(application, [record(message="late" if n % 2 else "other") for n in range(540)])
    ticks = count()
    monkeypatch.setattr(
        "errors.search.matching.time", type("Slow", (), {"monotonic": lambda: next(ticks) / 5})
    )

    counts = signed_in().get(LIST, {"q": "late"}).context["counts"]

    assert (counts.total, counts.estimate) == (270, False)


def test_the_opening_window_goes_with_the_last_facet_and_a_chosen_one_stays(application, signed_in):
    add_log(application)
    client = signed_in()

    def there_and_back(address):
        facet = client.get(address).context["facets"][0].values[0]
        narrowed = client.get(facet.address).context["controls"]
        return narrowed.chips()[0][1].address, narrowed.kept_by_search().get("since")

    assert there_and_back(LIST) == (LIST, None)
    assert there_and_back(f"{LIST}?since=24h") == (f"{LIST}?since=24h", "24h")
