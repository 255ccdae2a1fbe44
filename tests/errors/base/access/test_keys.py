import io
import re

import pytest
from django.core.management import call_command
from rest_framework.test import APIClient

from errors.base.access.models import ApiKey, AuditEntry


def using(token):
    return APIClient(headers={"Authorization": f"Bearer {token}"})


def test_a_key_is_shown_once_and_stored_only_as_a_hash(api):
    admin = api()
    created = admin.post("/api/v1/keys", {"role": "admin", "name": "deploys"}).json()

    assert using(created["key"]).get("/api/v1/keys").status_code == 200
    stored = [*ApiKey.objects.values(), *AuditEntry.objects.values(), admin.get("/api/v1/keys").json()]
    assert created["key"][12:] not in str(stored)


def test_a_revoked_key_is_told_so_and_the_audit_log_says_who_did_it(signed_in):
    admin = signed_in()
    page = admin.post("/admin/keys/add/", {"name": "deploys", "role": "admin"}, follow=True)
    [token] = set(re.findall(r"errata_[A-Za-z0-9]{43}", page.text))

    admin.post(f"/admin/keys/{ApiKey.objects.get().pk}/revoke/")

    answer = using(token).get("/api/v1/keys")
    assert (answer.status_code, answer.json()["detail"]) == (401, "The key was revoked.")
    assert AuditEntry.objects.get(action="key.revoke").actor == "admin-of-default"


@pytest.mark.parametrize("header", ["", "Bearer", "Basic abc", "Bearer errata_unknown", "Bearer ÿ"])
def test_a_missing_or_unknown_key_is_a_401_problem(db, header):
    answer = APIClient(headers={"Authorization": header}).get("/api/v1/keys")
    assert (answer.status_code, answer["Content-Type"]) == (401, "application/problem+json")
    assert answer["WWW-Authenticate"] == "Bearer"


def test_an_admin_cannot_revoke_the_key_of_another_application(api, key, other_application):
    key("ingest", other_application)
    theirs = other_application.keys.get()
    assert api().post(f"/api/v1/keys/{theirs.pk}/revoke").status_code == 404


def test_the_command_prints_the_key_alone(other_application):
    output = io.StringIO()
    call_command("key", "create", "--role", "admin", "--app", "other", stdout=output)
    [token] = output.getvalue().splitlines()
    assert using(token).get("/api/v1/application").json()["slug"] == "other"
