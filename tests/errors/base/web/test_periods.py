from datetime import UTC, datetime, timedelta

import pytest

from errors.base.core.problems import Invalid
from errors.base.web.periods import Window

NOW = datetime(2027, 1, 4, 12, 0, 30, tzinfo=UTC)
DAY, HALF_A_MINUTE = timedelta(days=1), timedelta(seconds=30)


@pytest.fixture(autouse=True)
def _clock(monkeypatch):
    monkeypatch.setattr("django.utils.timezone.now", lambda: NOW)


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, Window(NOW - 7 * DAY, NOW, "7d", ends_now=True)),
        ({"period": "24h", "until": "2027-01-03T15:00:30 03:00"}, Window(NOW - 2 * DAY, NOW - DAY)),
        ({"period": "1h", "since": "2d"}, Window(NOW - HALF_A_MINUTE - 2 * DAY, NOW, ends_now=True)),
    ],
)
def test_the_period_stands_in_for_a_missing_start(parameters, expected):
    assert Window.parse(parameters, "7d") == expected


def test_a_period_of_whole_minutes_keeps_its_length_and_includes_now():
    window = Window.parse({}, "24h", whole_minutes=True)

    assert (window.until, window.length) == (NOW + HALF_A_MINUTE, DAY)


@pytest.mark.parametrize(
    "parameters", [{"period": "week"}, {"until": "soon"}, {"since": "1d", "until": "2d"}]
)
def test_a_window_that_cannot_be_read_is_refused(parameters):
    with pytest.raises(Invalid):
        Window.parse(parameters, "7d")
