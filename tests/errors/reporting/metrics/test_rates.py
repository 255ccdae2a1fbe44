import pytest
from django.db import connection, transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from errors.logs.rollups import DAY, HOUR, MINUTE
from errors.reporting.metrics.editing import change_metric
from errors.reporting.metrics.evaluation import read
from errors.reporting.metrics.readings import Unit
from errors.reporting.metrics.selection import Candidates, Selection
from tests.errors.reporting.metrics.scenario import MIDNIGHT, NOON, attempt, fail, reading
from tests.support.logs import add_log

SUCCESS = "report-success-rate"


def test_success_is_the_share_of_attempts_that_left_no_log(application):
    attempt(application, "/fridge/add-by-text", 150)
    attempt(application, "/voice-note", 50)
    fail(application, "ERR-702", "/fridge/add-by-text", 7)
    fail(application, "ERR-801", "/voice-note", 3)

    found = reading(application, SUCCESS)

    assert (found.value, found.unit) == (100 * (200 - 10) / 200, Unit.PERCENT)
    assert found.breakdown("error_code") == [("ERR-702", 7), ("ERR-801", 3)]
    assert found.notes == []


def test_without_attempts_a_rate_is_unknown_and_the_count_is_shown(application):
    fail(application, "ERR-702", "/fridge/add-by-text", 7)

    found = reading(application, SUCCESS)

    assert found.value is None
    assert (found.figures["failures"], sum(found.chart), found.chart_unit) == (7, 7, Unit.FAILURES)
    assert "No service reported attempts" in found.notes[0]


def test_a_failure_with_no_attempt_on_its_route_and_hour_is_one_more_attempt(application):
    attempt(application, "/voice-note", 100)
    fail(application, "ERR-801", "/voice-note", 2, at=NOON + 40 * MINUTE)
    fail(application, "ERR-801", "/voice-note", 5, at=NOON - HOUR)
    fail(application, "ERR-801", "/voice-note", 6, at=NOON - DAY)
    fail(application, "ERR-801", "/voice-note", 7, service_name="another")
    fail(application, "ERR-702", "/fridge/add-by-text", 8)

    found = reading(application, SUCCESS)

    assert found.value == 100 * 98 / 126
    assert found.figures["failures_without_attempts"] == 5 + 6 + 7 + 8
    assert ": 26." in found.notes[0]


def test_a_route_with_more_logs_than_attempts_hides_none_of_them(application):
    attempt(application, "/voice-note", 2)
    attempt(application, "/fridge/consume", 8)
    fail(application, "ERR-801", "/voice-note", 30)

    found = reading(application, SUCCESS)

    assert found.value == 100 * 8 / 38
    assert ": 28." in found.notes[0]


@pytest.mark.parametrize(
    "counted_as",
    ["/items/{item_id}/eat", "/api/v1/items/<int:pk>/eat/", "/items/:id/eat", "/api/v1/items/7/eat?x=1"],
)
@pytest.mark.parametrize("reported", [{}, {"route": "/items/{item_id}/eat"}])
def test_counts_and_logs_meet_however_each_spells_the_route(application, counted_as, reported):
    attempt(application, counted_as, 4)
    add_log(application, endpoint="/api/v1/items/42/eat", timestamp=NOON, **reported)

    assert reading(application, SUCCESS).value == 75


def test_chosen_routes_and_services_narrow_both_sides(application, actor):
    for service, route, attempts, failures in [
        ("food_fastapi", "/fridge/consume", 10, 1),
        ("food_fastapi", "/voice-note", 100, 3),
        ("another", "/fridge/consume", 1000, 5),
    ]:
        attempt(application, route, attempts, service_name=service)
        fail(application, "ERR-999", route, failures, service_name=service)
    change_metric(actor, SUCCESS, {"routes": ["/api/v1/fridge/*"], "services": ["food_fastapi"]})

    assert reading(application, SUCCESS).value == 90


def test_another_applications_traffic_is_not_counted(application, other_application):
    attempt(application, "/voice-note", 10)
    attempt(other_application, "/voice-note", 1000)
    fail(other_application, "ERR-801", "/voice-note", 5)

    assert reading(application, SUCCESS).value == 100
    assert reading(other_application, SUCCESS).value == 99.5


def test_a_day_with_attempts_in_every_hour_counts_every_failure(application):
    for hour in range(24):
        attempt(application, "/voice-note", 10, at=MIDNIGHT + hour * HOUR)
    fail(application, "ERR-801", "/voice-note", 12, at=MIDNIGHT + DAY - MINUTE)

    assert reading(application, SUCCESS).value == 95


minutes = st.integers(0, 3 * 24 * 3).map(lambda third: third * 20)
events = st.lists(st.tuples(st.sampled_from(["/a", "/b"]), minutes | st.integers(1380, 1560)), max_size=8)


@settings(max_examples=25)
@given(tries=events, failures=events, start=st.integers(-60, 1500), length=st.integers(1, 5000))
def test_any_window_and_any_chart_step_agree_with_counting_one_by_one(
    application, tries, failures, start, length
):
    origin = MIDNIGHT - DAY
    tried = [(route, minute // 60) for route, minute in tries if start <= minute < start + length]
    failed = [(route, minute // 60) for route, minute in failures if start <= minute < start + length]
    with transaction.atomic():
        for route, minute in tries:
            attempt(application, route, 10, at=origin + minute * MINUTE)
        for route, minute in failures:
            fail(application, "ERR-999", route, at=origin + minute * MINUTE)
        window = origin + start * MINUTE, origin + (start + length) * MINUTE
        choices = Candidates(application.pk, *window)
        every = [Selection(metric, choices) for metric in application.metrics.all()]
        [ours] = [selection for selection in every if selection.metric.slug == SUCCESS]
        readings = [read([ours], *window, max_bars=bars)[ours] for bars in (1, 20, 200)]
        assert read(every, *window, max_bars=20) == {
            each: read([each], *window, max_bars=20)[each] for each in every
        }
        values = {reading.value for reading in readings}
        transaction.set_rollback(True)

    attempts = 10 * len(tried) + sum(each not in tried for each in failed)
    assert values == {100 * (attempts - len(failed)) / attempts if tried else None}


def test_failures_that_our_own_replays_caused_are_nobodys_attempts(application):
    attempt(application, "/voice-note", 10)
    fail(application, "ERR-801", "/voice-note", 1)
    fail(application, "ERR-801", "/voice-note", 5, replay_id="rpl_1")

    assert reading(application, SUCCESS).value == 90


def test_a_callers_transaction_keeps_its_planner_settings(application):
    reading(application, SUCCESS)

    with connection.cursor() as cursor:
        cursor.execute("SHOW enable_nestloop")
        assert cursor.fetchone() == ("on",)
