import shlex

from errors.logs.environments import logged_environment
from errors.registry.drafts import save_code
from errors.registry.live import live_codes, live_version
from errors.reporting.alerts.routing import Hearing
from errors.reporting.metrics.editing import change_metric
from portal.dashboard.first_log import new_first_log_command
from tests.support.logs import add_log, add_logs


def slugs(application):
    return set(application.metrics.values_list("slug", flat=True))


def test_starting_blank_leaves_no_sample_code_and_no_metric_that_needs_one(signed_in, actor, client):
    admin, application = signed_in(), actor.application
    change_metric(actor, "vtt-dropout-rate", {"name": "Ours now"})
    assert "Start blank" in admin.get("/admin/").text
    assert "Start blank" not in signed_in("editor").get("/admin/").text

    assert admin.post("/admin/first-run/", {"start": "import"}).url == "/admin/codes/-/import/"

    assert client.get("/api/v1/auth/error-directory").json()["errors"] == {}
    assert slugs(application) == {"report-success-rate", "user-friction-index", "mttr", "vtt-dropout-rate"}
    assert "Start blank" not in admin.get("/admin/").text


def test_keeping_the_sample_changes_nothing_and_a_new_application_can_take_it(
    api, application, other_application
):
    before = slugs(application)

    for each in (application, other_application):
        assert api("admin", each).get("/api/v1/first-run").json() == {"open": True}
        assert api("admin", each).post("/api/v1/first-run", {"start": "sample"}).json() == {"open": False}
        assert (live_version(each.pk), slugs(each)) == ("1.0.0", before)
    assert live_codes(other_application.pk) == live_codes(application.pk)


def test_the_choice_closes_once_there_is_work_to_lose(api, actor):
    before = slugs(actor.application)
    save_code(actor, "702", {"owner": "us"})

    assert api().post("/api/v1/first-run", {"start": "blank"}).status_code == 409
    assert (live_version(actor.application.pk), slugs(actor.application)) == ("1.0.0", before)


def test_the_first_log_hides_and_silences_no_trial(actor):
    add_logs(actor.application, [shlex.split(new_first_log_command(actor))[-1].encode()])
    add_log(actor.application, environment="dev")

    assert logged_environment(actor.application, None).takes("dev")
    assert Hearing(actor.application.pk).hears([], "dev")
