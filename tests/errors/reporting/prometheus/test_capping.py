import random
from collections import Counter
from datetime import timedelta
from itertools import islice, product
from string import ascii_lowercase

import pytest
from django.db import transaction
from django.test import override_settings
from django.utils import timezone
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from errors.ingest.batches import ingest
from errors.registry.drafts import register_code
from errors.registry.publishing import publish
from errors.reporting.metrics.kinds import OPERATION_COUNT
from errors.reporting.prometheus.capping import OTHER, capped
from tests.errors.reporting.metrics.scenario import count, fail
from tests.errors.reporting.prometheus.series import events, values
from tests.support.logs import record


def words(number):
    """They do not look like ids, so each stays a route of its own."""
    return ["".join(letters) for letters in islice(product(ascii_lowercase, repeat=3), number)]


def test_ten_thousand_invented_urls_and_codes_leave_the_series_capped(application, api, settings):
    scraper = api("metrics")
    ingest(application, [record(endpoint=f"/api/v1/{word}") for word in words(5000)])
    ingest(application, [record(error_code=word) for word in words(5000)])
    flooded = events(scraper)

    fail(application, "ERR-924", "/fridge/shadow-cook", 2)
    fail(application, "ERR-904", "/never/seen", 3)
    after = events(scraper)

    assert sum(flooded.values()) == 10_000
    assert len(after) <= settings.METRICS_MAX_SERIES
    assert Counter(after) - Counter(flooded) == {
        ("ERR-924", "/fridge/shadow-cook"): 2,
        ("ERR-904", "other"): 3,
    }


def test_a_code_registered_after_it_overflowed_gets_a_series_and_other_keeps_its_past(
    application, actor, api, settings
):
    settings.METRICS_MAX_SERIES = 40
    scraper = api("metrics")
    fail(application, "ERR-555", "/new", 7)
    assert events(scraper)["other", "other"] == 7

    register_code(actor, "ERR-555")
    publish(actor)
    fail(application, "ERR-555", "/new", 2)
    after = events(scraper)

    assert (after["other", "other"], after["ERR-555", "/new"]) == (7, 2)
    assert events(scraper) == after


def test_attempts_are_capped_too(application, api, settings):
    settings.METRICS_MAX_SERIES = 20
    counts = [count(f"/{word}", 2, service_name=word[-1]) for word in words(200)]
    ingest(application, counts, kind=OPERATION_COUNT)

    found = values(api("metrics").get("/metrics"), "errata_attempts_total", "service_name", "endpoint")

    assert (len(found), sum(found.values())) == (20, 400)


pairs = st.tuples(st.sampled_from(["a", "b", "c", "other", ""]), st.sampled_from(["/x", "/y", "other", ""]))
scrapes = st.lists(
    st.tuples(st.lists(pairs, max_size=8), st.sets(st.sampled_from("abc")), st.integers(1, 12))
)


@examples(max_examples=60)
@given(scrapes=scrapes)
def test_whatever_happens_no_series_falls_and_the_sum_is_exact_until_one_gives_way(application, scrapes):
    stored, last, highest_cap, gone = Counter(), {}, 0, set()
    with transaction.atomic():
        for logs, registered, cap in scrapes:
            stored.update(logs)
            highest_cap = max(cap, highest_cap)

            def room(pair, registered=registered):
                return 0.5 if pair.name not in registered else 1 if pair.endpoint == OTHER else 0.75

            with override_settings(METRICS_MAX_SERIES=cap):
                now = capped(application, "test", [(*pair, n) for pair, n in stored.items()], room=room)

            gone |= last.keys() - now.keys()
            assert all(now.get(pair, value) >= value for pair, value in last.items())
            assert min(now.values()) >= 0
            assert gone or sum(now.values()) == stored.total()
            assert len(now) <= highest_cap
            last = now
        transaction.set_rollback(True)


@pytest.mark.parametrize("days_late", [0, 3])
def test_a_busy_route_takes_the_series_of_a_one_off(application, api, days_late):
    scraper = api("metrics")
    ingest(application, [record(endpoint=f"/api/v1/{word}") for word in words(1000)])
    flooded = events(scraper)

    fail(application, "ERR-702", "/checkout", 200, at=timezone.now() - timedelta(days=days_late))
    after = events(scraper)

    assert Counter(after) - Counter(flooded) == {("ERR-702", "/checkout"): 200}
    assert len(after) == len(flooded)
    assert events(scraper) == after


def test_as_series_come_and_go_none_falls_and_none_grows_by_more_than_what_arrived(application, settings):
    settings.METRICS_MAX_SERIES = 6
    chance, stored, last, gone = random.Random(1), Counter(), {}, 0
    for _ in range(150):
        news = Counter(
            {(chance.choice("ab"), f"/{chance.randrange(8)}"): chance.randrange(9) for _ in range(3)}
        )
        stored += news
        now = capped(
            application,
            "test",
            [(*pair, n) for pair, n in stored.items()],
            room=lambda pair: 1 if pair.endpoint == OTHER else 0.75,
            recent=[(*pair, n) for pair, n in news.items()],
        )
        growth = [value - last.get(pair, 0) for pair, value in now.items()]
        assert min(growth) >= 0
        assert sum(growth) <= news.total()
        assert len(now) <= 6
        gone += len(last.keys() - now.keys())
        last = now
    assert gone > 20


def test_a_pair_whose_counts_are_gone_loses_its_series(application):
    capped(application, "test", [("shop", "/users/maria.k", 3)], room=lambda pair: 1)
    assert ("shop", "/users/maria.k") not in capped(application, "test", [], room=lambda pair: 1)
