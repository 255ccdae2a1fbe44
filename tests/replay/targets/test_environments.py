from importlib import import_module

import pytest
from django.apps import apps

from portal.production import database_checks
from replay.models import Target
from tests.support.logs import add_log
from tests.support.replaying import add_target, counts, replay
from tests.support.target import LedgerTarget

TARGETS = "/api/v1/replay-targets"
upgrade = import_module("replay.migrations.0007_environments_from_logs").name_environments


def test_each_environment_goes_to_its_own_target(actor, application, service):
    names = ["", "PROD", "live", "Staging", "dev"]
    logs = [add_log(application, environment=name, raw_payload={"in": name}) for name in names]
    with LedgerTarget() as staging:
        add_target(actor, service.url)
        add_target(actor, staging.url, environments=["staging"])

        job = replay(actor, logs)

    assert counts(job) == {"delivered": 4, "skipped": 1}
    assert [each.json()["in"] for each in service.requests] == names[:3]
    assert [each.json()["in"] for each in staging.requests] == ["Staging"]


@pytest.mark.parametrize(
    ("first", "second"), [([], []), ([], ["Live"]), (["production"], []), (["qa", "dev"], ["DEV"])]
)
def test_a_services_targets_cannot_share_an_environment(api, service, first, second):
    admin, values = api("admin"), {"service_name": "orders", "base_url": service.url}
    assert admin.post(TARGETS, values | {"environments": first}).status_code == 201
    other = admin.post(TARGETS, values | {"environments": ["staging"]}).json()

    created = admin.post(TARGETS, values | {"environments": second})
    changed = admin.patch(f"{TARGETS}/{other['id']}", {"environments": second})

    assert (created.status_code, changed.status_code) == (409, 409)
    assert "already has a target for" in changed.json()["detail"]


@pytest.mark.parametrize(
    ("seen", "given"),
    [
        ([], []),
        ([""], []),
        (["staging", "Staging"], ["staging"]),
        (["prod", "live", "staging"], ["live", "prod"]),
        (["", "production", "staging"], []),
        (["dev", "staging"], []),
    ],
)
def test_the_upgrade_gives_a_target_its_logs_environment(actor, application, service, seen, given):
    add_target(actor, service.url)
    add_log(application, service_name="other", environment="qa")
    for name in seen:
        add_log(application, environment=name)

    upgrade(apps, None)

    assert Target.objects.get().environments == given


def test_the_pages_and_the_doctor_name_what_no_target_takes(actor, application, service, signed_in):
    target = add_target(actor, service.url)
    add_log(application, environment="staging")
    takes_nothing = database_checks.targets()
    add_log(application, environment="prod")
    takes_production = database_checks.targets()

    assert (
        takes_nothing.observed
        == takes_production.observed
        == "No target takes the logs of default/food_fastapi in staging."
    )
    assert (bool(takes_nothing.fix), bool(takes_production.fix)) == (True, False)
    for address in ("/admin/replay/targets/", f"/admin/replay/targets/{target.pk}/"):
        assert "environment=staging" in signed_in().get(address).text
