import os
import subprocess
import sys

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from replay.jobs.control import start_job
from replay.models import Operation, Target
from replay.models.secrets import Secrets
from replay.operations.folding import catch_up
from tests.support.logs import add_log
from tests.support.replaying import add_failures, add_target, counts, operation_of, preview, replay, send_all
from tests.support.target import Reply


def form_values(form):
    return {field.name: field.value() for field in form if field.value() not in (None, False)}


def test_an_operator_fixes_payloads_and_replays_them_in_a_browser(browse, actor, application, service):
    add_target(actor, service.url)
    add_failures(application, 3, raw_payload=b'{"products": ["<b>x</b>"], "price": 1.10}')
    catch_up()
    page = browse("operator")

    page.goto("/admin/replay/operations/?state=unrecovered")
    page.get_by_role("button", name="Replay all that match").click()
    page.get_by_role("link", name="Fix payloads").click()
    page.get_by_label("Action").first.select_option("first")
    page.get_by_label("Field").first.fill("products")
    page.get_by_role("button", name="Preview the fix").click()
    assert '"products": "<b>x</b>"' in page.locator(".er-added").first.inner_text()
    page.get_by_role("button", name="Start").click()
    page.get_by_text("Running").wait_for()
    send_all()

    page.get_by_text("Finished").wait_for()
    assert [each.body for each in service.requests] == [b'{"products": "<b>x</b>", "price": 1.10}'] * 3


def test_the_target_form_saves_its_defaults_and_keeps_credentials_out_of_sight(signed_in, service):
    admin, add = signed_in(), "/admin/replay/targets/add/"
    typed = {"service_name": "food", "base_url": service.url, "headers": "X-Key: very-secret-value"}
    assert (
        b"whsec_"
        in admin.post(add, form_values(admin.get(add).context["adminform"].form) | typed, follow=True).content
    )
    address = f"/admin/replay/targets/{Target.objects.get().pk}/"
    shown = admin.get(address)

    admin.post(address, form_values(shown.context["adminform"].form) | {"concurrency": 3})

    target = Target.objects.get()
    assert b"very-secret-value" not in shown.content
    assert (target.concurrency, target.rate_per_second, target.allowed_paths) == (3, 50, ["/*"])
    assert Secrets.unsealed(target.secrets).auth == {"headers": {"X-Key": "very-secret-value"}}


def test_the_kafka_target_form_saves_a_connection(signed_in):
    admin, add = signed_in(), "/admin/replay/targets/add/?kind=kafka"
    typed = {
        "service_name": "voice",
        "allowed_topics": "voice-*",
        "bootstrap_servers": "127.0.0.1:9092",
        "sasl_mechanism": "PLAIN",
    }

    admin.post(add, form_values(admin.get(add).context["adminform"].form) | typed)

    target = Target.objects.get()
    assert (target.kind, target.allowed_topics) == ("kafka", ["voice-*"])
    assert b"127.0.0.1:9092" in admin.get(f"/admin/replay/targets/{target.pk}/").content


def test_the_editor_keeps_line_endings_and_masked_values(signed_in, actor, application, service):
    add_target(actor, service.url)
    log = add_log(application, raw_payload=b'{\n "n": 1,\n "password": "hunter2-x"\n}')
    operator, address = signed_in("operator"), f"/admin/replay/operations/{operation_of(log).pk}/"
    typed = {"body": bytes(log.payload).decode().replace("1", "2").replace("\n", "\r\n"), "revision": 0}
    typed["reason"] = "The user meant two"

    assert b"er-added" in operator.post(f"{address}edit/", typed).content
    assert not operation_of(log).edited
    operator.post(f"{address}edit/", typed | {"save": ""})
    assert b"Someone else" in operator.post(f"{address}edit/", typed | {"save": ""}).content
    replay(actor, [log])

    assert service.requests[0].body == b'{\n "n": 2,\n "password": "hunter2-x"\n}'
    for page in (address, f"/admin/logs/{log.pk}/"):
        shown = operator.get(page).content
        assert b"The target answered 200." in shown
        assert b"hunter2" not in shown


def test_doubt_is_settled_and_the_rest_dismissed_in_bulk_with_a_reason(
    signed_in, actor, application, service
):
    add_target(actor, service.url)
    service.script = lambda received: Reply(500)
    logs = add_failures(application, 5)
    job = replay(actor, logs[:2])
    operator, decide = signed_in("operator"), "/admin/replay/operations/decide/"
    verdict = {"operation_ids": [operation_of(log).pk for log in logs[:2]], "action": "applied"}

    assert operator.post(decide, verdict).status_code == 400
    operator.post(decide, verdict | {"reason": "The rows exist"})
    operator.post(decide, {"dismiss_matching": "state=unrecovered", "reason": "Test data"})

    assert counts(job) == {"delivered": 2}
    assert Operation.objects.filter(state="dismissed", note="Test data").count() == 3


@pytest.mark.parametrize(
    "page", ["jobs/", "jobs/{job}/", "jobs/{job}/operations/", "operations/", "in-doubt/"]
)
def test_a_page_takes_the_same_number_of_queries_however_many_rows(
    signed_in, actor, application, service, page
):
    add_target(actor, service.url)
    service.script = lambda received: Reply(500)
    admin, numbers = signed_in(), set()
    for size in (1, 6):
        job = replay(actor, add_failures(application, size, endpoint=f"/{size}"))
        with CaptureQueriesContext(connection) as queries:
            assert admin.get(f"/admin/replay/{page.format(job=job.pk)}").status_code == 200
        numbers.add(len(queries))
    assert len(numbers) == 1


def test_the_documented_migration_script_fixes_every_operation_of_a_preview(
    web, key, actor, application, service, pytestconfig
):
    add_target(actor, service.url)
    job = preview(actor, add_failures(application, 3, raw_payload=b'{"weight": "1,50 kg", "price": 1.10}'))
    manual = (pytestconfig.rootpath / "docs/how-to/fix-payloads.md").read_text()
    script = manual.split("```python\n")[1].split("```")[0]
    environment = os.environ | {"ERRATA_URL": web, "ERRATA_KEY": key("operator"), "no_proxy": "127.0.0.1"}

    for _ in range(2):
        subprocess.run([sys.executable, "-c", script, str(job.pk)], env=environment, check=True)

    start_job(actor, job.pk)
    send_all()
    assert [each.body for each in service.requests] == [b'{"weight": 1500, "price": 1.10}'] * 3
