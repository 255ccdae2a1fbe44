"""The pages of jobs and operations say only what is so."""

import json
import re

import pytest

from errors.base.masking import MASK
from replay.jobs.control import cancel_job, start_job
from replay.jobs.patches import patch_of
from replay.models import Job, Operation
from replay.operations.editing import Edit, edit_operation
from tests.support.logs import add_log
from tests.support.replaying import add_failures, add_target, operation_of, preview, replay, send_all
from tests.support.target import Reply

DECIDE = "/admin/replay/operations/decide/"
JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJ1c3JfMSJ9.c2lnbmF0dXJlLW9mLXRoZS10ZXN0"


def address(job):
    return f"/admin/replay/jobs/{job.pk}/"


def test_a_refused_start_shows_the_colleagues_edit_and_keeps_what_was_typed(
    signed_in, actor, application, service
):
    add_target(actor, service.url)
    log = add_log(application, raw_payload={"amount": 10})
    operator, job = signed_in("operator"), preview(actor, [log])
    pressed = {
        "action": "start",
        "limit": 77,
        "version": operator.get(address(job)).context["contents"].version,
    }
    edit_operation(actor, operation_of(log).pk, Edit(text=b'{"amount": 9999}'))

    refused = operator.post(f"{address(job)}act/", pressed)

    assert (refused.status_code, Job.objects.get().state) == (409, "preview")
    assert all(text in refused.text for text in ("amount&quot;: 9999", "Edited by tester", 'value="77"'))
    pressed["version"] = refused.context["contents"].version
    late = operator.post(f"{address(job)}act/", pressed | {"start_at": "2020-01-01T10:00"})
    assert (late.status_code, "The start time has passed" in late.text) == (400, True)
    assert operator.post(f"{address(job)}act/", pressed).status_code == 302


@pytest.mark.parametrize(
    ("patch", "rows"),
    [
        ('[{"op": "first", "path": "/a"}, {"op": "set", "path": "/цена", "value": 1.10}]', 2),
        ('[{"op": "rename", "path": "/a", "to": "b"}, {"op": "set", "path": "/n", "value": "1"}]', 2),
        ('[{"op": "move", "from": "/a", "path": "/b"}]', 0),
        ('[{"op": "rename", "path": "/a", "to": " b"}]', 0),
        (f'[{{"op": "set", "path": "/a", "value": "{JWT}"}}]', 0),
    ],
)
def test_the_fix_form_opens_with_the_earlier_fix_and_gives_it_back(
    signed_in, actor, application, service, patch, rows
):
    add_target(actor, service.url)
    job = preview(actor, [add_log(application, raw_payload={"a": [1]})], patch=patch.encode())
    operator = signed_in("operator")
    shown = operator.get(f"{address(job)}fix/")
    forms = [shown.context["form"], shown.context["steps"].management_form, *shown.context["steps"]]
    assert (shown.context["steps"].initial_form_count(), JWT in shown.text) == (rows, False)
    assert (MASK in shown.text) == (JWT in patch)

    typed = {field.html_name: field.value() or "" for form in forms for field in form}
    operator.post(f"{address(job)}fix/", typed | {"form-INITIAL_FORMS": rows})

    again = Job.objects.get(state="preview")
    assert again != job
    assert json.loads(patch_of(again), parse_float=str) == json.loads(patch, parse_float=str)


@pytest.mark.parametrize(
    ("op", "path", "value"),
    [
        ("set", "/password", "typed-secret"),
        ("replace", "/users/0/пароль", 7654321),
        ("add", "/auth", {"refreshToken": "typed-secret"}),
        ("set", "/users/*/api_key", ["typed-secret"]),
    ],
)
def test_a_secret_typed_in_a_fix_is_sent_and_never_shown(
    signed_in, api, actor, application, service, op, path, value
):
    add_target(actor, service.url)
    steps = [{"op": op, "path": path, "value": value}, {"op": "set", "path": "/n", "value": "plain-value"}]
    log = add_log(application, raw_payload={"users": [{"пароль": "old"}]})
    job = preview(actor, [log], patch=json.dumps(steps).encode())
    operator, engineer = signed_in("operator"), api("engineer")
    form = operator.get(f"{address(job)}fix/")
    shown = [operator.get(address(job)), form, engineer.get(f"/api/v1/replay-jobs/{job.pk}")]

    typed = {"patch": form.context["form"]["patch"].value().replace("plain-value", "plain-value-2")}
    operator.post(f"{address(job)}fix/", typed | {"form-TOTAL_FORMS": 0, "form-INITIAL_FORMS": 0})
    again = start_job(actor, Job.objects.get(state="preview").pk)
    send_all()

    shown += [operator.get(address(again)), engineer.get(f"/api/v1/operations/{operation_of(log).pk}")]
    secret = re.compile("typed-secret|7654321")
    assert [("plain-value" in each.text, secret.findall(each.text)) for each in shown] == [(True, [])] * 5
    [sent] = [each.body.decode() for each in service.requests]
    assert secret.search(sent)
    assert "plain-value-2" in sent


def test_the_editor_asks_for_a_reason_and_notices_a_newer_log(signed_in, application):
    log = add_log(application, raw_payload={"n": 1}, idempotency_key="k", user_id="u")
    operator, edit = signed_in("operator"), f"/admin/replay/operations/{operation_of(log).pk}/edit/"
    typed = {"body": '{"n": 22}', "revision": 0, "log_id": log.pk, "save": ""}

    assert all(text in operator.post(edit, typed).text for text in ("Give a reason.", "22}", 'name="save"'))
    operation_of(add_log(application, raw_payload={"n": 3}, idempotency_key="k", user_id="u"))
    assert "A newer log" in operator.post(edit, typed | {"reason": "Typo"}).text
    assert not operation_of(log).edited


def test_a_job_paused_on_401_names_the_failure_also_once_cancelled(signed_in, actor, application, service):
    add_target(actor, service.url)
    service.script = lambda received: Reply(401)
    job, operator = replay(actor, add_failures(application, 2)), signed_in("operator")

    paused = operator.get(address(job)).text
    cancel_job(actor, job.pk)

    for page in (paused, operator.get(address(job)).text):
        assert "The target answered 401." in page
        assert "Nothing has failed" not in page


def test_dismissing_all_takes_the_counted_ones_and_none_in_doubt(signed_in, actor, application, service):
    add_target(actor, service.url)
    service.script = lambda received: Reply(500)
    logs = add_failures(application, 3)
    replay(actor, logs[:1])
    operation_of(logs[-1])
    operator = signed_in("operator")
    shown = operator.get("/admin/replay/operations/?service_name=food_fastapi")
    assert "Dismiss all that match (2)" in shown.text
    logs.append(add_log(application))
    operation_of(logs[-1])

    pressed = {"dismiss_matching": "service_name=food_fastapi", "up_to_id": shown.context["dismissible"][-1]}
    operator.post(DECIDE, pressed | {"reason": "Test data"})

    assert [operation_of(log).state for log in logs] == ["in_doubt", "dismissed", "dismissed", "open"]


def test_doubt_is_filtered_by_service_environment_and_job(api, signed_in, actor, application, service):
    add_target(actor, service.url, environments=["production", "staging"])
    add_target(actor, service.url, "billing")
    service.script = lambda received: Reply(500)
    fields = ({"environment": "production"}, {"environment": "Staging"}, {"service_name": "billing"})
    logs = [add_log(application, **each) for each in fields]
    job = replay(actor, logs[:1])
    replay(actor, logs[1:])
    operator, engineer = signed_in("operator"), api("engineer")

    for query, log in zip(
        (f"job_id={job.pk}", "environment=staging", "service_name=billing"), logs, strict=True
    ):
        assert list(operator.get(f"/admin/replay/in-doubt/?{query}").context["rows"]) == [operation_of(log)]
        [row] = engineer.get(f"/api/v1/operations?{query}").json()["results"]
        assert (row["id"], row["environment"]) == (operation_of(log).pk, operation_of(log).environment)
    assert operator.get("/admin/replay/in-doubt/?job_id=x").status_code == 400

    assert "Settle them" in operator.get(address(job)).text
    operator.post(DECIDE, {"operation_ids": operation_of(logs[0]).pk, "action": "dismiss", "reason": "Test"})
    assert "Settle them" not in operator.get(address(job)).text
    assert Operation.objects.filter(state="in_doubt").count() == 2
