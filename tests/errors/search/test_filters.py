import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from errors.logs.models import ErrorLog, FeedEntry
from errors.logs.recovery import Recovery, save_recoveries
from errors.registry.taxonomy import Taxonomy
from errors.search import counts
from errors.search.filters import LogFilter
from errors.search.matching import find
from errors.search.positions import Position
from errors.search.selection import Selection
from tests.support.logs import add_log, add_logs, record

CODES, SERVICES, USERS = ["ERR-702", "ERR-721", "ERR-924"], ["pay", "food"], ["ann", "bob"]
STATES = ["unrecovered", "recovered", "in_doubt"]


def join(logs, states):
    save_recoveries(
        [
            Recovery(
                log.id,
                log.application_id,
                log.series_id,
                log.id,
                log.received_at,
                log.timestamp,
                None,
                True,
                state,
            )
            for log, state in zip(logs, states, strict=True)
        ]
    )


def test_paging_and_counts_agree_with_a_naive_filter(application, small_index):
    chance, now = random.Random(7), timezone.now().replace(second=0, microsecond=0)

    def some(count):
        return [
            record(
                timestamp=now
                - timedelta(minutes=chance.choice([1, 2, 2, 90, 95, 3000, 3001, chance.randrange(9000)])),
                error_code=chance.choice(CODES),
                service_name=chance.choice(SERVICES),
                user_id=chance.choice(USERS),
            )
            for _ in range(count)
        ]

    joined = add_logs(application, some(50))
    states = {log.id: chance.choice(STATES) for log in joined}
    join(joined, states.values())
    small_index()
    FeedEntry.objects.all().delete()
    logs = sorted(
        joined + add_logs(application, some(6)), key=lambda log: (log.timestamp, log.id), reverse=True
    )
    taxonomy = Taxonomy.of(application)
    tests = {
        ("error_code", "err702, 924"): lambda log: log.error_code != "ERR-721",
        ("service_name", "pay"): lambda log: log.service_name == "pay",
        ("user_id", "ann"): lambda log: log.user_id == "ann",
        ("domain", "7"): lambda log: log.error_code[4] == "7",
        ("layer", "2"): lambda log: taxonomy.layer(log.error_code) == 2,
        ("group", str(logs[0].group_id)): lambda log: log.group_id == logs[0].group_id,
        ("replay_state", "recovered,in_doubt"): lambda log: states.get(log.id) in STATES[1:],
        ("q", "is:unrecovered"): lambda log: states.get(log.id) not in STATES[1:],
        ("q", "-is:recovered -user:bob"): lambda log: (
            states.get(log.id) != "recovered" and log.user_id == "ann"
        ),
        ("q", "code:7* -service:PAY"): lambda log: log.error_code[4] == "7" and log.service_name != "pay",
        ("q", "user:A*"): lambda log: log.user_id == "ann",
        ("q", "argument food"): lambda log: log.service_name == "food",
        ("since", (now - timedelta(minutes=3000)).isoformat()): lambda log: (
            log.timestamp >= now - timedelta(minutes=3000)
        ),
        ("until", (now - timedelta(minutes=2)).isoformat()): lambda log: (
            log.timestamp < now - timedelta(minutes=2)
        ),
    }

    @settings(max_examples=60)
    @given(st.lists(st.integers(0, len(tests) - 1), max_size=3), st.sampled_from([4, 11, 100]))
    def agrees(numbers, limit):
        parameters = dict(list(tests)[number] for number in numbers)
        expected = [log for log in logs if all(tests[item](log) for item in parameters.items())]
        selection = Selection(application, LogFilter.parse(parameters))
        pages = [find(selection, limit=limit)]
        while pages[-1].next:
            pages.append(find(selection, limit=limit, after=Position.of_cursor(pages[-1].next.cursor())))
        assert [position.id for page in pages for position in page.positions] == [log.id for log in expected]

        counted = counts.count(selection)
        assert {share.value: share.logs for share in counted.facets(taxonomy)["error_code"]} == Counter(
            log.error_code for log in expected
        )
        assert +counted.tallies["replay_state"] == Counter(
            states.get(log.id, "unrecovered") for log in expected
        )
        assert sum(map(sum, counted.over_time.values())) == counted.total == len(expected)

    agrees()


@pytest.mark.parametrize("indexed", [False, True])
def test_an_endpoint_is_a_route_or_a_logged_path(application, search, small_index, indexed):
    first, second, named, other = add_logs(
        application,
        [
            record(endpoint="/api/v1/orders/5531/pay?try=2"),
            record(endpoint="https://shop.example/api/v1/orders/5532/pay"),
            record(endpoint="/api/v1/users/ann", route="/api/v1/users/{name}"),
            record(),
        ],
    )
    if indexed:
        small_index()

    assert search(endpoint="/orders/{id}/pay") == search("endpoint:/ORDERS/*") == [second.id, first.id]
    assert search(endpoint="/orders/5531/pay") == search(endpoint=first.endpoint) == [first.id]
    assert search(endpoint="/orders/5532/pay") == search(endpoint=second.endpoint) == [second.id]
    assert search(endpoint="/api/v1/users/ann") == [named.id]
    assert search(endpoint="/api/v1/fridge/add-by-text/") == [other.id]
    assert search("-endpoint:/orders/5531/pay") == [other.id, named.id, second.id]


def test_an_id_is_cleaned_and_cut_as_ingest_does(application, search):
    long_id = "a\x00" + "я" * 900
    log = add_log(application, correlation_id=long_id)

    assert search(correlation_id=long_id) == search(f"correlation:{long_id}") == [log.id]


def test_a_time_without_an_offset_is_the_viewers_and_pinning_keeps_it():
    with timezone.override(ZoneInfo("Europe/Moscow")):
        pinned = LogFilter.parse({"since": "2027-01-04T12:00", "until": "2027-01-04T15:00:00 03:00"}).pinned()

    again = LogFilter.parse(pinned)
    assert (again.since, again.until) == (
        datetime(2027, 1, 4, 9, tzinfo=UTC),
        datetime(2027, 1, 4, 12, tzinfo=UTC),
    )


def test_counts_from_a_sample_are_marked(application, monkeypatch):
    monkeypatch.setattr(counts, "SAMPLE_SIZE", 3)
    logs = add_logs(application, [record() for _ in range(5)])

    counted = counts.count(Selection(application, LogFilter.parse({"q": "argument"})))

    assert (counted.total, counted.estimate, counted.sampled_since) == (3, True, logs[2].timestamp)


def test_expired_logs_are_not_counted_though_their_roll_ups_remain(application):
    long_ago = timezone.now() - timedelta(days=120)
    expired = add_log(application, timestamp=long_ago, received_at=long_ago)
    add_log(application)
    ErrorLog.objects.filter(id=expired.id).delete()

    counted = counts.count(Selection(application, LogFilter.parse({})))

    assert (counted.total, counted.estimate) == (1, False)
