import csv
import html
import io
import re
from urllib.parse import parse_qsl

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from errors.base.access.applications import create_application
from errors.base.access.models import AuditEntry
from errors.logs.rollups import DAY
from errors.reporting.metrics.readings import Unit
from errors.reporting.metrics.standard import STANDARD_METRICS, MetricKind
from errors.reporting.metrics.wording import in_unit
from tests.errors.reporting.metrics.scenario import NOON, attempt, fail
from tests.support.logs import matching_ids

SLUGS = [metric["slug"] for metric in STANDARD_METRICS]
DROPOUT = "vtt-dropout-rate"


@pytest.fixture
def voice_week(application):
    """4% this week, 1% the week before."""
    attempt(application, "/voice-note", 100, at=NOON - 7 * DAY)
    fail(application, "ERR-801", "/voice-note", at=NOON - 7 * DAY)
    attempt(application, "/voice-note", 100)
    fail(application, "ERR-802", "/product-photo")
    return [
        *fail(application, "ERR-801", "/voice-note", 3, message="private words"),
        *fail(application, "ERR-802", "/voice-note", screen="=<b>Голос"),
    ]


def test_every_application_gets_the_standard_metrics_once(application, other_application, actor, api):
    assert api().delete("/api/v1/metrics/mttr").status_code == 204

    application.save()
    call_command("migrate", verbosity=0)
    added = create_application(actor, slug="added", name="Added")

    assert [metric.slug for metric in application.metrics.all()] == SLUGS[:-1]
    for each in (other_application, added):
        assert [metric.slug for metric in each.metrics.all()] == SLUGS


def test_the_page_shows_value_trend_and_formula_and_a_viewer_gets_no_logs(voice_week, signed_in):
    page = signed_in("viewer").get(f"/admin/metrics/{DROPOUT}/").text

    for expected in (">4% ", "↑ 3 pp", "before: 1%", "Codes: ERR-801, ERR-802.", "=&lt;b&gt;Голос"):
        assert expected in page
    assert "private words" not in page
    assert "Show the logs" not in page


def test_an_engineers_link_finds_the_logs_behind_the_figure(application, voice_week, signed_in):
    page = signed_in("engineer").get(f"/admin/metrics/{DROPOUT}/").text
    query = html.unescape(re.search(r'href="[^"?]*\?([^"]*)">[^\n]*Show the logs', page)[1])

    assert set(matching_ids(application, dict(parse_qsl(query)))) == {log.id for log in voice_week}


def test_the_api_and_the_csv_give_the_same_report(voice_week, api, signed_in):
    report = api("viewer").get(f"/api/v1/metrics/{DROPOUT}/report?period=7d").json()
    exported = signed_in("viewer").get(f"/admin/metrics/{DROPOUT}/export/").content.decode("utf-8-sig")
    rows = [(row["section"], row["name"], row["value"]) for row in csv.DictReader(io.StringIO(exported))]

    assert (report["value"], report["previous_value"], report["unit"]) == (4, 1, "percent")
    assert [bar["value"] for bar in report["chart"] if bar["value"] is not None] == [4]
    assert report["breakdown"]["error_code"] == {"ERR-801": 3, "ERR-802": 1}
    assert rows[:2] == [("total", "value", "4.0"), ("previous", "value", "1.0")]
    assert {("bar", "value", "4.0"), ("error_code", "ERR-801", "3"), ("screen", "'=<b>Голос", "1")} < set(
        rows
    )
    assert AuditEntry.objects.filter(action="metric.export").count() == 1


def test_every_metric_renders_also_with_no_codes_linked(
    voice_week, application, other_application, signed_in
):
    for prefix, each in (("", application), ("/apps/other", other_application)):
        person = signed_in("admin", each)
        for path in ["", *(f"{slug}/{view}" for slug in SLUGS for view in ("", "export/"))]:
            assert person.get(f"{prefix}/admin/metrics/{path}").status_code == 200
    assert "No codes linked" in person.get("/apps/other/admin/metrics/").text


def test_a_page_takes_the_same_queries_however_many_failures_it_covers(application, voice_week, signed_in):
    person = signed_in()

    def queries():
        with CaptureQueriesContext(connection) as captured:
            person.get("/admin/metrics/report-success-rate/")
        assert not any("fact_error_logs" in each["sql"] for each in captured)
        return len(captured)

    queries()
    few = queries()
    for number in range(20):
        fail(application, f"ERR-5{number:02}", f"/route{number}")
    assert queries() == few


@pytest.mark.parametrize(
    "query",
    ["period=week", "since=soon", "since=0001-01-01", "until=9999-12-31", "since=2100-01-01", "days=7"],
)
def test_a_bad_period_is_refused(api, query):
    assert api().get(f"/api/v1/metrics/mttr/report?{query}").status_code == 400


@pytest.mark.parametrize("query", ["since=2002-01-01&until=2199-01-01", "until=2002-01-01"])
def test_no_trend_is_shown_against_a_period_that_retention_may_have_emptied(api, query):
    report = api().get(f"/api/v1/metrics/core-downtime-cost/report?{query}").json()

    assert (report["value"], report["previous_value"]) == (0, None)
    assert len(report["chart"]) < 102
    assert "oldest counts that are kept" in report["notes"][-1]
    assert api().get("/api/v1/metrics/core-downtime-cost/report?period=90d").json()["previous_value"] == 0


def test_an_admin_adds_and_edits_a_metric_and_both_are_audited(application, voice_week, signed_in):
    admin = signed_in()
    fields = {"slug": "add", "name": "Голос", "kind": MetricKind.RATE, "codes": "801\r\n\r\nerr-801"}

    assert ">3% " in admin.post("/admin/metrics/add/new/", fields, follow=True).text
    again = admin.post("/admin/metrics/add/new/", fields | {"name": "Other"})
    assert "already has this short name" in again.context["adminform"].form.errors["slug"][0]
    assert application.metrics.get(slug="add").name == "Голос"
    fields |= {"kind": MetricKind.COST, "cost_per_operation": "12.5"}
    assert "A cost needs a currency" in admin.post("/admin/metrics/add/edit/", fields).text
    assert (
        "12.50 RUB" in admin.post("/admin/metrics/add/edit/", fields | {"currency": "rub"}, follow=True).text
    )

    assert application.metrics.get(slug="add").codes == ["ERR-801"]
    change = AuditEntry.objects.get(action="metric.change")
    assert (change.before["currency"], change.after["currency"]) == ("", "RUB")
    assert AuditEntry.objects.filter(action="metric.create").count() == 1


def test_a_slug_that_looks_like_djangos_escaping_can_be_edited(api, signed_in):
    api().post("/api/v1/metrics", {"slug": "http_404", "name": "Not found", "kind": MetricKind.COUNT})

    assert 'value="Not found"' in signed_in().get("/admin/metrics/http_404/edit/").text


@pytest.mark.parametrize(
    "change",
    [
        *(
            {"slug": "new"},
            {"kind": "mood"},
            {"cost_per_operation": 1},
            {"currency": "rubles"},
            {"name": "\x00"},
        ),
        *({"cost_per_operation": "1e400", "currency": "RUB"}, {"http_statuses": [10**9]}, {"codes": [None]}),
        *({"routes": ["voice"]}, {"services": "one"}, {"codes": ["x"] * 201}, {"status_domain": 10}),
    ],
)
def test_a_bad_change_is_refused_by_name(api, change):
    answer = api().patch("/api/v1/metrics/mttr", change)

    assert answer.status_code == 400
    assert any(name in answer.json()["detail"] for name in [*change, "currency"])


def test_only_an_admin_changes_metrics_and_only_in_their_application(api, other_application):
    new = {"slug": "mine", "name": "Mine", "kind": MetricKind.COUNT}

    assert api("operator").post("/api/v1/metrics", new).status_code == 403
    assert api().post("/api/v1/metrics", new).status_code == 201
    assert api().post("/api/v1/metrics", new).status_code == 400
    assert api("admin", other_application).get("/api/v1/metrics/mine").status_code == 404


@pytest.mark.parametrize(
    ("value", "unit", "shown"),
    [
        (99.9999, Unit.PERCENT, "99.99%"),
        (0.0001, Unit.PERCENT, "<0.01%"),
        (100, Unit.PERCENT, "100%"),
        (1200.5, Unit.MONEY, "1,200.50 RUB"),
        (3605, Unit.SECONDS, "1 h"),
        (125, Unit.SECONDS, "2 min 5 s"),
        (0.2, Unit.SECONDS, "0 s"),
        (None, Unit.PERCENT, "—"),
    ],
)
def test_rounding_never_hides_a_failure(value, unit, shown):
    assert in_unit(value, unit, "RUB").replace("\u00a0", " ") == shown


@pytest.mark.parametrize("typed", ["401, 902", "401;err-902,", "401 902", "ERR 401 ERR 902", "401\r\n902"])
def test_codes_may_be_typed_as_any_list(application, signed_in, api, typed):
    form = {"slug": "two", "name": "Two", "kind": "failure_rate", "codes": typed, "http_statuses": "404, 409"}
    signed_in().post("/admin/metrics/add/new/", form)
    patched = api().patch("/api/v1/metrics/mttr", {"codes": [typed]}).json()

    metric = application.metrics.get(slug="two")
    assert (metric.codes, metric.http_statuses) == (["ERR-401", "ERR-902"], [404, 409])
    assert patched["codes"] == metric.codes
