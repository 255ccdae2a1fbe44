"""Metrics that follow operations, through the real folding and a real replay."""

from datetime import timedelta
from decimal import Decimal
from operator import attrgetter

import pytest
from django.utils import timezone

from errors.logs.environments import ALL
from errors.logs.models import LogRecovery
from errors.logs.rollups import DAY, MINUTE
from errors.reporting.metrics.display import Display
from errors.reporting.metrics.editing import change_metric, create_metric
from errors.reporting.metrics.evaluation import read
from errors.reporting.metrics.periods import Period
from errors.reporting.metrics.readings import Unit
from errors.reporting.metrics.reports import all_reports, report_on
from replay.operations.folding import catch_up
from tests.errors.reporting.metrics.scenario import NOON, attempt, fail, reading
from tests.errors.reporting.prometheus.series import values
from tests.support.replaying import add_target, replay
from tests.support.target import LedgerTarget

COOK = "/fridge/shadow-cook"


@pytest.fixture
def service(actor):
    with LedgerTarget() as target:
        add_target(actor, target.url)
        yield target


def four_tries(application, code, route, user, at=NOON):
    """A phone retries after 2, 4 and 8 seconds, each time under a new correlation id."""
    report = {"user_id": user, "raw_payload": {"recipe": "борщ"}}
    times = [at + timedelta(seconds=seconds) for seconds in (0, 2, 6, 14)]
    return [log for time in times for log in fail(application, code, route, at=time, **report)]


def test_four_tries_cost_one_operation_until_it_is_recovered(application, actor, service, api):
    attempt(application, COOK, 100)
    annas = four_tries(application, "ERR-924", COOK, "anna")
    four_tries(application, "ERR-924", COOK, "boris")
    fail(application, "ERR-904", COOK, user_id="vera")
    assert reading(application, "core-downtime-cost").notes[-1].endswith("not counted: 9.")
    catch_up()

    unpriced = reading(application, "core-downtime-cost")
    assert (unpriced.value, unpriced.unit) == (3, Unit.OPERATIONS)
    change_metric(actor, "core-downtime-cost", {"cost_per_operation": Decimal("150.10"), "currency": "RUB"})
    assert reading(application, "core-downtime-cost").value == 450.30
    success = reading(application, "report-success-rate")
    assert (success.value, success.figures["value_with_recovered"]) == (91, 91)

    replay(actor, annas)

    cost = reading(application, "core-downtime-cost")
    assert (cost.value, cost.unit, cost.figures["money_recovered"], cost.notes) == (
        300.20,
        Unit.MONEY,
        150.10,
        [],
    )
    assert cost.breakdown("error_code") == [("ERR-904", 1), ("ERR-924", 1)]
    assert sum(cost.chart) == cost.value
    success = reading(application, "report-success-rate")
    assert (success.value, success.figures["value_with_recovered"]) == (91, 91 + 4)
    scrape = api("metrics").get("/metrics")
    assert values(scrape, "errata_unrecovered_operations") == {(): 2}
    assert values(scrape, "errata_replay_attempts_total", "outcome")[("delivered",)] == 1


def test_ai_downtime_is_its_linked_codes_and_any_503_in_domain_8(application):
    four_tries(application, "ERR-801", "/voice-note", "anna")
    fail(application, "ERR-924", COOK)
    fail(application, "ERR-832", "/product-photo", 2)
    fail(application, "ERR-877", "/voice-note", http_status=503)
    fail(application, "ERR-877", "/voice-note", http_status=500)
    fail(application, "ERR-802", "/voice-note")
    fail(application, "ERR-904", COOK)
    catch_up()

    found = reading(application, "ai-downtime-cost")

    assert found.value == 5
    assert dict(found.breakdown("error_code")) == {"ERR-801": 1, "ERR-924": 1, "ERR-832": 2, "ERR-877": 1}


def test_the_pipeline_delay_runs_from_the_first_try_to_the_recovery(application, actor, service):
    route = "/receipt-draft/confirm"
    users = {"anna": NOON, "boris": NOON + 10 * MINUTE, "vera": NOON + 30 * MINUTE}
    logs = [log for user, at in users.items() for log in four_tries(application, "ERR-721", route, user, at)]
    four_tries(application, "ERR-721", route, "left waiting")
    catch_up()
    assert reading(application, "ingestion-pipeline-delay").value is None

    replay(actor, logs)

    recovered_at = LogRecovery.objects.get(log_id=logs[0].pk).settled_at
    longest = (recovered_at - NOON).total_seconds()
    found = reading(application, "ingestion-pipeline-delay", since=timezone.now() - DAY)
    assert found.value == pytest.approx(longest - 600, abs=20)
    # Of three, the 95th percentile lies nine tenths of the way from the middle one to the longest.
    assert found.figures["p95"] == pytest.approx(longest - 60, abs=20)
    assert (found.figures["operations_recovered"], found.figures["operations_waiting"]) == (3, 1)


def test_delay_metrics_that_share_their_queries_keep_their_own_figures(application, actor, service):
    logs = [*fail(application, "ERR-721", COOK), *fail(application, "ERR-722", COOK, 2, at=NOON - DAY)]
    fail(application, "ERR-722", COOK)
    replay(actor, logs)
    codes = ["ERR-721", "ERR-722", "ERR-723"]
    for code in codes:
        create_metric(actor, {"slug": code, "name": code, "kind": "recovery_delay", "codes": [code]})
    period = Period.of({})

    cards = all_reports(actor, period, ALL)
    selections = [card.selection for card in cards[-3:]]
    together = list(read(selections, period.since, period.until, max_bars=7).values())

    shown = attrgetter("value", "caption", "remarks", "trend", "heights")
    for card in cards:
        assert shown(Display(card)) == shown(Display(report_on(actor, card.metric.slug, period, ALL)))
    assert together == [read([each], period.since, period.until, max_bars=7)[each] for each in selections]
    counted = [
        (each.figures["operations_recovered"], each.figures["operations_waiting"]) for each in together
    ]
    assert counted == [(1, 0), (2, 1), (0, 0)]


def test_an_operation_that_cannot_be_replayed_is_lost_too(application):
    fail(application, "ERR-904", COOK, raw_payload=None)
    fail(application, "ERR-904", "/auth/login")
    catch_up()

    found = reading(application, "core-downtime-cost")

    assert (found.value, found.notes) == (2, ["No cost per operation is set, so this shows operations."])
