"""Someone else's Django app, installed in a real web process."""

import re
import subprocess
from pathlib import Path

import httpx
import pytest

from errors.base.access.models import AuditEntry
from tests.support.processes import ERRATA

EXTRA = {"ERRATA_EXTRA_APPS": "examples.runbooks", "PYTHONPATH": str(Path(__file__).parents[2])}
LIST = "/admin/runbooks/runbook/"


@pytest.fixture
def extended(roles):
    def migrate(*arguments):
        subprocess.run(
            [ERRATA, "migrate", "runbooks", *arguments], env=roles.environment(**EXTRA), check=True
        )

    migrate()
    yield roles.web(**EXTRA).url
    migrate("zero")


def test_its_model_admin_gets_the_sidebar_the_roles_and_the_applications_scope(
    extended, signed_in, other_application
):
    def person(role, *application):
        session = signed_in(role, *application).cookies["errata_session"].value
        return httpx.Client(base_url=extended, cookies={"errata_session": session}, trust_env=False)

    def post(client, path, **fields):
        page = client.get("/admin/password_change/").text
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page)[1]
        return client.post(path, data=fields | {"csrfmiddlewaretoken": token})

    engineer, viewer, stranger = person("engineer"), person("viewer"), person("admin", other_application)
    theirs = f"/apps/{other_application.slug}{LIST}"

    assert post(engineer, f"{LIST}add/", title="Drain the queue", steps="1.", urgent="on").status_code == 302
    assert post(viewer, f"{LIST}add/", title="Mine", steps="1.").status_code == 403
    assert post(viewer, f"{LIST}1/delete/").status_code == 403
    assert f'href="{LIST}"' in viewer.get("/admin/").text
    found = {
        query: "Drain the queue" in viewer.get(f"{LIST}?{query}").text
        for query in ("q=drain", "urgent__exact=0")
    }
    assert found == {"q=drain": True, "urgent__exact=0": False}
    assert "Drain the queue" in viewer.get(f"{LIST}1/").text

    assert [stranger.get(path).status_code for path in (LIST, theirs, f"{theirs}1/")] == [403, 200, 404]
    assert "Drain the queue" not in stranger.get(theirs).text + stranger.get(f"{theirs}add/").text

    assert post(engineer, f"{LIST}1/delete/").status_code == 302
    audited = AuditEntry.objects.filter(subject="Drain the queue").order_by("id")
    assert [entry.action for entry in audited] == ["runbook.add", "runbook.delete"]
