import getpass
import re
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command

from errors.base.access.actions import LABELS
from errors.base.access.actors import system_actor
from errors.base.access.audit import audit
from errors.base.access.models import Application, AuditEntry

ROOT = Path(__file__).parents[4]
OLD, NEW = "the phrase of last year", "a long and fresh phrase"


@pytest.fixture
def person(application, other_application):
    Application.objects.create(slug="unrelated", name="Unrelated")
    user = User.objects.create_user("dana", password=OLD)
    for each in (application, other_application):
        each.memberships.create(user=user, role="viewer")
    return user


def rows():
    entries = AuditEntry.objects.filter(action__startswith="person.")
    return sorted(entries.values_list("application__slug", "actor", "action", "subject"))


def in_both(actor, action):
    return [(slug, actor, action, "dana") for slug in ("default", "other")]


def test_changing_ones_password_is_audited_wherever_the_account_has_a_role(client, person):
    client.force_login(person)
    form = {"new_password1": NEW, "new_password2": NEW}

    assert client.post("/admin/password_change/", form | {"old_password": "wrong"}).status_code == 200
    assert rows() == []

    client.post("/admin/password_change/", form | {"old_password": OLD})
    assert rows() == in_both("dana", "person.change_password")
    assert set(AuditEntry.objects.filter(subject="dana").values_list("before", "after")) == {(None, None)}


def test_a_reset_is_audited_wherever_the_account_has_a_role(client, person):
    client.force_login(User.objects.create(username="root", is_superuser=True))
    client.post("/admin/people/dana/password/")
    assert rows() == in_both("root", "person.reset_password")


def test_a_password_set_at_the_command_line_is_audited(person, monkeypatch):
    monkeypatch.setattr(getpass, "getpass", lambda prompt: "123")
    with pytest.raises(CommandError):
        call_command("changepassword", "dana")
    assert rows() == []

    monkeypatch.setattr(getpass, "getpass", lambda prompt: NEW)
    call_command("changepassword", "dana")
    assert rows() == in_both("command line", "person.change_password")


def test_a_new_superuser_is_audited_in_every_application(application, other_application):
    call_command("createsuperuser", "--no-input", "--username=dana", "--email=dana@example.com")
    assert rows() == in_both("command line", "person.create_superuser")


def test_the_page_names_and_finds_actions_in_the_readers_language(api, signed_in):
    api().post("/api/v1/keys", {"role": "ingest", "name": "checkout"})
    api().post("/api/v1/people", {"username": "dana", "roles": ["viewer"]})

    for q in ("КЛЮЧ СОЗДАН", "key.create"):
        page = signed_in().get("/admin/audit/", {"q": q}, headers={"Accept-Language": "ru"}).text
        assert "Ключ создан" in page
        assert "Роли изменены" not in page
    assert api().get("/api/v1/audit-log?q=dana").json()["results"][0]["action"] == "person.roles"


def test_subjects_are_shown_and_found_in_the_readers_language_but_chosen_names_stay(
    application, signed_in, api
):
    system = system_actor(application)
    audit(system, "job.pause", "job 5", reason="failing")
    audit(system, "view.save", "job 7")
    audit(system, "operation.dismiss", "1 operations")

    def page(language, **query):
        return signed_in().get("/admin/audit/", query, headers={"Accept-Language": language}).text

    russian = page("ru")
    assert ("задание 5" in russian, "job 7" in russian, "failing" in russian) == (True, True, False)
    assert ">1 operation<" in page("en")
    assert "Задание приостановлено" in page("ru", q="Задание 5")
    assert "job 7" not in page("ru", q="Задание 7")
    assert api().get("/api/v1/audit-log?q=job.pause").json()["results"][0]["subject"] == "job 5"


def test_every_action_spelled_out_in_an_audit_call_has_a_label():
    call = re.compile(r'(?:audit|audit_account|store|_merge)\(\s*[^"\n]+,\s+"(\w+\.\w+)"')
    sources = [path for package in ("errors", "portal", "replay") for path in (ROOT / package).rglob("*.py")]
    actions = {action for path in sources for action in call.findall(path.read_text())}
    assert {"key.revoke", "log.export", "code.remove"} <= actions <= LABELS.keys()
