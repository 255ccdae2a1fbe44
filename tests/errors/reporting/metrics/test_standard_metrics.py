"""The standard metrics on the starter registry. Those that follow operations are in test_recovery."""

import pytest

from errors.console.groups.actions import resolve
from errors.console.groups.merging import merge
from errors.console.groups.tasks import follow_groups
from errors.logs.rollups import HOUR, MINUTE
from errors.registry.drafts import save_code
from errors.registry.publishing import publish
from errors.reporting.metrics.readings import Unit
from tests.errors.reporting.metrics.scenario import NOON, attempt, fail, reading

WEBHOOK = "/fridge/integration/shop-mock/webhook"
ATTEMPTS = {
    "/voice-note": 200,
    "/product-photo": 400,
    "/fridge/consume": 500,
    "/fridge/shadow-cook": 300,
    "/fridge/add-by-text": 450,
    "/auth/login": 100,
    WEBHOOK: 50,
}
FAILURES = [
    ("ERR-801", "/voice-note", 6),
    ("ERR-802", "/voice-note", 3),
    ("ERR-802", "/product-photo", 11),
    ("ERR-705", "/product-photo", 5),
    ("ERR-703", "/product-photo", 2),
    ("ERR-832", "/product-photo", 4),
    ("ERR-703", "/fridge/add-by-text", 13),
    ("ERR-901", "/fridge/consume", 7),
    ("ERR-922", "/fridge/consume", 1),
    ("ERR-401", "/fridge/consume", 9),
    ("ERR-902", "/fridge/shadow-cook", 8),
    ("ERR-407", "/auth/login", 10),
    ("ERR-601", WEBHOOK, 12),
]


@pytest.fixture
def busy_hour(application):
    for route, attempts in ATTEMPTS.items():
        attempt(application, route, attempts)
    for code, route, times in FAILURES:
        fail(application, code, route, times)


@pytest.mark.parametrize(
    ("slug", "percent"),
    [
        ("report-success-rate", 100 - 100 * 91 / 2000),
        ("vtt-dropout-rate", 100 * (6 + 3) / 200),
        ("photo-upload-failure-rate", 100 * (5 + 2) / 400),
        ("media-processing-loss", 100 * 4 / 400),
        ("double-consume-rate", 100 * (7 + 1 + 8) / (500 + 300)),
        # ERR-401 can happen on any route.
        ("session-drop-rate", 100 * (9 + 10) / 2000),
        ("partner-api-integration-drift", 100 * 12 / 50),
    ],
)
def test_a_rate_is_its_codes_over_the_attempts_on_their_endpoints(application, busy_hour, slug, percent):
    found = reading(application, slug)

    assert (found.value, found.unit) == (pytest.approx(percent), Unit.PERCENT)


def test_friction_is_linked_codes_plus_401_and_404_per_thousand_attempts(application, busy_hour):
    fail(application, "ERR-999", "/fridge/consume", 3, http_status=404, screen="Fridge")
    fail(application, "ERR-999", "/fridge/consume", 20, screen="Fridge")

    found = reading(application, "user-friction-index")

    # ERR-703, ERR-401, ERR-407 by its status, and the 404s.
    assert (found.value, found.unit) == (2 + 13 + 9 + 10 + 3, Unit.FAILURES)
    assert found.value_in(Unit.PER_THOUSAND) == 1000 * 37 / 2000
    assert found.breakdown("screen") == [("", 34), ("Fridge", 3)]
    assert found.breakdown("route")[:2] == [("/fridge/add-by-text", 13), ("/fridge/consume", 12)]


def test_friction_is_a_count_until_attempts_are_known(application):
    fail(application, "ERR-701", "/fridge/add-by-text", 3)

    found = reading(application, "user-friction-index")

    assert (found.value, found.unit) == (3, Unit.FAILURES)


def test_a_link_to_a_metric_counts_once_it_is_published(application, actor, busy_hour):
    save_code(actor, "ERR-705", {"metrics": ["media-processing-loss"]})
    assert reading(application, "media-processing-loss").value == 100 * 4 / 400

    publish(actor)
    assert reading(application, "media-processing-loss").value == 100 * (4 + 5) / 400


def test_mttr_runs_from_the_first_log_or_the_regression_to_the_resolution(application, actor):
    def fails_at(code, at):
        [log] = fail(application, code, "/voice-note", at=at)
        follow_groups()
        return log.group_id

    first, second = fails_at("ERR-801", NOON), fails_at("ERR-803", NOON)
    fails_at("ERR-801", NOON + 5 * MINUTE)
    fails_at("ERR-999", NOON)
    assert reading(application, "mttr").value is None
    resolve(actor, [first], at=NOON + 10 * MINUTE)
    resolve(actor, [second], at=NOON + 20 * MINUTE)
    fails_at("ERR-801", NOON + 5 * HOUR)
    resolve(actor, [first], at=NOON + 6 * HOUR)

    found = reading(application, "mttr")

    assert (found.value, found.figures["median"]) == (60 * (10 + 20 + 60) / 3, 60 * 20)
    assert found.breakdown("error_code") == [("ERR-801", 2), ("ERR-803", 1)]
    assert reading(application, "mttr", since=NOON + 5.5 * HOUR).value == 3600
    merge(actor, [first, second])
    assert reading(application, "mttr").value == found.value
