import pytest
from django.contrib.auth.models import User

from errors.base.access.actors import person_actor
from errors.base.access.models import Application, AuditEntry
from errors.base.access.roles import Permission


@pytest.fixture
def superuser(client, db):
    client.force_login(User.objects.create(username="root", is_superuser=True))
    return client


def test_roles_add_up_and_count_in_one_application_only(api, application, other_application):
    made = api().post("/api/v1/people", {"username": "дежурный", "roles": ["operator", "editor"]}).json()
    person = User.objects.get(username="дежурный")

    assert person.check_password(made["password"])
    assert {Permission.REPLAY, Permission.EDIT_REGISTRY} <= person_actor(person, application).permissions
    assert not person_actor(person, application).can(Permission.REVEAL)
    assert person_actor(person, other_application).permissions == frozenset()


def test_giving_a_role_to_an_existing_account_does_not_hand_over_its_password(api, superuser):
    answer = api().post(
        "/api/v1/people", {"username": "root", "roles": ["viewer"], "email": "me@example.com"}
    )
    assert "password" not in answer.json()
    assert User.objects.get(username="root").email == ""


def test_only_a_superuser_resets_passwords_and_adds_applications(signed_in, superuser):
    signed_in("viewer")
    new = {"name": "Field", "slug": "field"}

    assert signed_in().post("/admin/people/viewer-of-default/password/").status_code == 403
    assert signed_in().post("/admin/application/add/", new).status_code == 403
    assert superuser.post("/admin/people/viewer-of-default/password/").status_code == 200
    assert superuser.post("/admin/application/add/", new).url == "/apps/field/admin/"


def test_an_admin_cannot_lock_themselves_out(signed_in, application):
    page = signed_in().post("/admin/people/admin-of-default/roles/", {"roles": ["viewer"]})
    assert "lock yourself out" in page.text
    assert application.memberships.get().role == "admin"


def test_someone_from_another_application_lands_there_and_links_stay_there(signed_in, other_application):
    theirs = signed_in("admin", other_application)
    assert theirs.get("/admin/").url == "/apps/other/admin/"
    assert 'href="/apps/other/admin/keys/add/"' in theirs.get("/apps/other/admin/keys/").text


def test_a_change_of_settings_is_audited_with_before_and_after(signed_in, application):
    form = {"name": "Default", "languages": "ru\r\nen", "path_prefix": "/api/v1"}
    signed_in().post("/admin/application/", form | {"never_replay_routes": "/auth/*\r\n\r\n /pay/* \r\n"})

    entry = AuditEntry.objects.get(action="application.change")
    assert entry.before == {"never_replay_routes": ["/auth/*"]}
    assert entry.after == {"never_replay_routes": ["/auth/*", "/pay/*"]}


@pytest.mark.parametrize(
    "change",
    [
        {"masked_patterns": ["(unclosed"]},
        {"languages": []},
        {"hosts": ["https://a.example"]},
        {"path_prefix": "v1/"},
    ],
)
def test_a_bad_setting_is_named_and_changes_nothing(api, change):
    before = list(Application.objects.values())
    answer = api().patch("/api/v1/application", change)
    assert answer.status_code == 400
    assert next(iter(change)) in answer.json()["detail"]
    assert list(Application.objects.values()) == before
