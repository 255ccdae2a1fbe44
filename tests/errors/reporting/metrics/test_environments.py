import pytest

from errors.reporting.metrics.models import AttemptSeries
from errors.reporting.metrics.user_routes import merge_user_routes
from tests.errors.reporting.metrics.scenario import attempt, fail

REPORT = "/api/v1/metrics/report-success-rate/report"


@pytest.fixture
def two_environments(application):
    attempt(application, "/voice-note", 60)
    attempt(application, "/voice-note", 40, environment="Prod", event_id="flush-1")
    attempt(application, "/voice-note", 100, environment="staging", event_id="flush-1")
    fail(application, "ERR-801", "/voice-note", 2, environment="production")
    fail(application, "ERR-801", "/voice-note", 1)
    fail(application, "ERR-801", "/voice-note", 37, environment="Staging")


def test_the_api_counts_every_environment_unless_asked_for_one(api, two_environments):
    asked = [{}, {"environment": "live"}, {"environment": "staging"}, {"environment": "qa"}]

    values = [api("viewer").get(REPORT, query).json()["value"] for query in asked]

    assert values == [80, 97, 63, None]


def test_the_pages_open_on_production_and_link_to_its_logs(signed_in, two_environments):
    client = signed_in("engineer")

    assert "97%" in client.get("/admin/metrics/").text
    assert "80%" in client.get("/admin/metrics/?environment=*").text
    shown = client.get("/admin/metrics/report-success-rate/").context["shown"]
    assert len(client.get(f"/admin/logs/?{shown.logs_query()}").context["rows"]) == 3


def test_production_with_attempts_and_no_failure_is_still_production(application, signed_in):
    attempt(application, "/voice-note", 10, environment="production")
    fail(application, "ERR-801", "/voice-note", 5, environment="staging")

    assert signed_in().get("/admin/metrics/report-success-rate/").context["shown"].value == "100%"


def test_attempts_that_name_no_environment_serve_an_application_without_production(application, signed_in):
    attempt(application, "/voice-note", 10)
    fail(application, "ERR-801", "/voice-note", 5, environment="staging")

    assert signed_in().get("/admin/metrics/report-success-rate/").context["shown"].value == "50%"


def test_attempts_keep_their_environment_when_a_users_id_leaves_their_route(application):
    attempt(application, "/users/alice", 3, environment="staging")
    attempt(application, "/users/alice", 4, environment="production")
    fail(application, "ERR-801", "/users/alice", user_id="alice")

    merge_user_routes()

    assert set(AttemptSeries.objects.values_list("route", "environment", "attempts")) == {
        ("/users/{id}", "staging", 3),
        ("/users/{id}", "production", 4),
    }
