import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from errors.base.access.actors import person_actor
from errors.base.access.models import Application, AuditEntry, Membership
from errors.base.access.roles import Permission


@pytest.fixture
def superuser(client, db):
    client.force_login(User.objects.create(username="root", is_superuser=True))
    return client


def roles_of(username):
    return sorted(Membership.objects.filter(user__username=username).values_list("application__slug", "role"))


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
    assert superuser.post("/admin/people/viewer-of-default/password/", follow=True).status_code == 200
    assert superuser.post("/admin/application/add/", new).url == "/apps/field/admin/"


def test_an_admin_cannot_lock_themselves_out(signed_in, application):
    page = signed_in().post("/admin/people/admin-of-default/roles/", {"roles": ["viewer"]})
    assert "lock yourself out" in page.text
    assert application.memberships.get().role == "admin"


@pytest.mark.parametrize("name", ["engineer-of-default", "Engineer-Of-Default"])
@pytest.mark.parametrize("ticked", [{}, {"has_account": "on"}])
def test_adding_someone_who_is_here_leaves_their_roles(signed_in, name, ticked):
    signed_in("engineer")
    page = signed_in().post("/admin/people/add/", {"username": name, "roles": "viewer", **ticked})

    assert "already on the People page" in page.context["adminform"].form.errors["username"][0]
    assert roles_of("engineer-of-default") == [("default", "engineer")]
    assert User.objects.count() == 2


def test_another_applications_account_gets_a_role_only_when_that_is_meant(signed_in, other_application):
    signed_in("viewer", other_application)
    form = {"username": "Viewer-of-other", "roles": "admin"}

    assert "The account viewer-of-other exists" in signed_in().post("/admin/people/add/", form).text
    assert roles_of("viewer-of-other") == [("other", "viewer")]

    form["has_account"] = "on"
    assert "No account has" in signed_in().post("/admin/people/add/", form | {"username": "misspelt"}).text
    assert signed_in().post("/admin/people/add/", form).url == "/admin/people/"
    assert roles_of("viewer-of-other") == [("default", "admin"), ("other", "viewer")]
    assert User.objects.count() == 2


def test_a_new_person_is_shown_a_password_that_works(signed_in):
    page = signed_in().post("/admin/people/add/", {"username": "Dana", "roles": "editor"}, follow=True)
    assert User.objects.get(username="Dana").check_password(page.context["secret"])
    assert roles_of("Dana") == [("default", "editor")]


def test_neither_the_api_nor_the_command_line_makes_a_name_that_differs_only_in_case(api):
    api().post("/api/v1/people", {"username": "дежурный", "roles": ["operator"]})

    answer = api().post("/api/v1/people", {"username": "Дежурный", "roles": ["viewer"]})
    assert (answer.status_code, "дежурный" in answer.json()["detail"]) == (409, True)
    with pytest.raises(CommandError, match="already taken"):
        call_command("createsuperuser", "--no-input", "--username=ДЕЖУРНЫЙ", "--email=a@example.com")
    assert api().get("/api/v1/people").json()["results"] == [
        {"username": "дежурный", "email": "", "roles": ["operator"]}
    ]
    assert User.objects.count() == 1


def test_removing_a_person_leaves_their_other_applications(signed_in, application, other_application):
    theirs = signed_in("viewer", other_application)
    application.memberships.create(user=User.objects.get(), role="editor")

    signed_in().post("/admin/people/viewer-of-other/remove/")

    assert [theirs.get(f"{app}/admin/codes/").status_code for app in ("", "/apps/other")] == [403, 200]
    entry = AuditEntry.objects.get(action="person.roles")
    assert (entry.subject, entry.before, entry.after) == (
        "viewer-of-other",
        {"roles": ["editor"]},
        {"roles": []},
    )


def test_deactivating_ends_sessions_for_good_and_keeps_the_roles(signed_in):
    asleep, admin = signed_in("viewer"), signed_in()

    admin.post("/admin/people/viewer-of-default/deactivate/")
    assert "Deactivated" in admin.get("/admin/people/").text
    assert "/login/" in signed_in("viewer").get("/admin/codes/").url

    admin.post("/admin/people/viewer-of-default/reactivate/")
    assert "/login/" in asleep.get("/admin/codes/").url
    assert roles_of("viewer-of-default") == [("default", "viewer")]
    assert User.objects.get(username="viewer-of-default").is_active
    audited = AuditEntry.objects.filter(subject="viewer-of-default").order_by("pk")
    assert [entry.action for entry in audited] == ["person.deactivate", "person.reactivate"]


def test_deactivating_needs_an_admin_of_all_the_accounts_applications(
    signed_in, superuser, other_application
):
    admin = signed_in()
    signed_in("viewer")
    other_application.memberships.create(user=User.objects.get(username="viewer-of-default"), role="viewer")

    for name in ("viewer-of-default", "root", "admin-of-default"):
        assert "/deactivate/" not in admin.get(f"/admin/people/{name}/roles/").text
        assert admin.post(f"/admin/people/{name}/deactivate/").status_code == 403
    assert superuser.post("/admin/people/root/deactivate/").status_code == 403
    assert not User.objects.filter(is_active=False).exists()

    other_application.memberships.create(user=User.objects.get(username="admin-of-default"), role="admin")
    admin.post("/admin/people/viewer-of-default/deactivate/")
    superuser.post("/admin/people/admin-of-default/deactivate/")
    assert User.objects.get(is_active=True).username == "root"
    assert AuditEntry.objects.filter(action="person.deactivate", application=other_application).count() == 2


def test_more_people_cost_the_list_no_more_queries(superuser, signed_in, django_assert_num_queries):
    with CaptureQueriesContext(connection) as alone:
        superuser.get("/admin/people/")
    queries = len(alone)
    for role in ("viewer", "editor", "admin"):
        signed_in(role)
    with django_assert_num_queries(queries):
        assert "editor-of-default" in superuser.get("/admin/people/").text


def test_a_refusal_names_the_roles_in_the_readers_language(signed_in, api):
    page = signed_in("viewer").get("/admin/logs/", headers={"Accept-Language": "ru"})
    assert "инженер, оператор, администратор" in page.text
    assert api("viewer").get("/api/v1/groups").json()["detail"].endswith("engineer, operator, admin.")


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
