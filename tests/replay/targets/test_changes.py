import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from replay.models import Target
from replay.models.secrets import Secrets
from tests.replay.engine.test_pages import form_values
from tests.support.certificates import Authority
from tests.support.logs import add_log
from tests.support.replaying import add_target, counts, replay

CLIENT = Authority().issue("errata")
OLD, NEW = "https://127.0.0.1:1/api", "https://127.0.0.1:2/api"


@pytest.mark.parametrize("auth", [{"headers": {"X-Key": "k"}}, {"jwt": {"key": "k" * 32}}, {"tls": CLIENT}])
def test_credentials_do_not_follow_a_changed_address(api, actor, auth):
    admin, path = api("admin"), f"/api/v1/replay-targets/{add_target(actor, OLD, auth=auth).pk}"

    refused = [admin.patch(path, {"base_url": url}) for url in (NEW, f"{OLD}/other")]
    respelled = admin.patch(path, {"base_url": f"{OLD}/"})
    entered_again = admin.patch(path, {"base_url": NEW, "auth": auth})
    removed = admin.patch(path, {"base_url": OLD, "auth": None})

    assert all("enter the credentials" in answer.json()["detail"] for answer in refused)
    assert (respelled.json()["base_url"], respelled.json()["auth_kinds"]) == (OLD, list(auth))
    assert (entered_again.json()["base_url"], entered_again.json()["auth_kinds"]) == (NEW, list(auth))
    assert (removed.json()["base_url"], removed.json()["auth_kinds"]) == (OLD, [])


def test_the_form_saves_every_setting_and_never_shows_the_client_key(signed_in):
    admin, add = signed_in(), "/admin/replay/targets/add/?service_name=orders&environment=staging"
    typed = {
        "base_url": OLD,
        "extra_headers": "X-Sign\r\nSOAPAction",
        "failure_rules": "/ok = false",
        "anonymous_paths": "/cart/*",
        "applied_path": "/applied",
        "ca_certificates": Authority().pem.replace("\n", "\r\n"),
        "client_certificate": CLIENT["certificate"],
        "client_key": CLIENT["key"],
    } | dict.fromkeys(("serves_hosts", "replay_reads", "needs_approval"), "on")
    admin.post(add, form_values(admin.get(add).context["adminform"].form) | typed)
    address = f"/admin/replay/targets/{Target.objects.get().pk}/"
    shown = admin.get(address)

    moved = admin.post(address, form_values(shown.context["adminform"].form) | {"base_url": NEW})
    admin.post(address, form_values(shown.context["adminform"].form))

    target = Target.objects.get()
    assert "PRIVATE KEY" not in shown.text
    assert "enter the credentials" in moved.text
    assert (target.base_url, target.environments, target.extra_headers) == (
        OLD,
        ["staging"],
        ["X-Sign", "SOAPAction"],
    )
    assert (target.failure_rules, target.anonymous_paths, target.applied_path) == (
        ["/ok = false"],
        ["/cart/*"],
        "/applied",
    )
    assert (target.serves_hosts, target.replay_reads, target.needs_approval) == (True, True, True)
    assert "CERTIFICATE" in target.ca_certificates
    assert Secrets.unsealed(target.secrets).auth_kinds == ["tls"]


@pytest.mark.parametrize(
    "setting",
    [
        {"environments": [" "]},
        {"anonymous_paths": ["cart"]},
        {"extra_headers": ["Cookie"]},
        {"failure_rules": ["ok"]},
        {"applied_path": "../x"},
        {"ca_certificates": "x"},
    ],
)
def test_a_bad_setting_is_refused_by_name(api, setting):
    answer = api("admin").post("/api/v1/replay-targets", {"service_name": "a", "base_url": OLD} | setting)

    assert answer.status_code == 400
    assert next(iter(setting)) in answer.text


def test_credentials_go_with_an_anonymous_request_only_to_open_paths(actor, application, service):
    add_target(actor, service.url, auth={"headers": {"X-Key": "k"}}, anonymous_paths=["/cart/*"])
    logs = [
        add_log(application, user_id="", endpoint=path)
        for path in ("/cart/1?a=b", "/admin", "/cart/../admin")
    ]

    job = replay(actor, logs)

    assert counts(job) == {"delivered": 1, "skipped": 2}
    assert [each.target for each in service.requests] == ["/cart/1?a=b"]


def test_a_logs_headers_reach_the_service_unmasked(actor, application, service):
    application.tenant_headers = ["X-Farm"]
    application.save()
    add_target(actor, service.url, extra_headers=["X-Partner-Proof"])
    headers = {
        "x-farm": "7",
        "if-match": '"v1"',
        "x-partner-proof": "Rk7mP2vX9qLw",
        "authorization": "Bearer abc",
    }

    replay(actor, [add_log(application, headers=headers)])

    received = service.requests[0].headers
    assert [received.get(name) for name in headers] == ["7", '"v1"', "Rk7mP2vX9qLw", None]


def test_the_targets_buttons_rotate_retire_check_and_delete(signed_in, actor, service):
    admin, target = signed_in(), add_target(actor, service.url)
    address, [old] = f"/admin/replay/targets/{target.pk}/", Secrets.unsealed(target.secrets).signing
    assert "retire-secret/" not in admin.get(address).text

    shown = admin.post(f"{address}rotate-secret/", follow=True)
    assert "retire-secret/" in admin.get(address).text
    admin.post(f"{address}retire-secret/")

    [new] = Secrets.unsealed(Target.objects.get().secrets).signing
    assert new != old
    assert new in shown.text
    assert "Reachable" in admin.post(f"{address}check/", follow=True).text
    admin.post(f"{address}delete/")
    assert not Target.objects.exists()


def test_the_lists_of_targets_and_sources_take_the_same_queries_however_many_rows(signed_in, api, actor):
    admin, key, numbers = signed_in(), api(), []
    for names in ("a", "bcd"):
        for name in names:
            add_target(actor, OLD, name)
            source = {"service_name": name, "topics": ["dlq"], "bootstrap_servers": "127.0.0.1:9"}
            assert key.post("/api/v1/dead-letter-sources", source).status_code == 201
        with CaptureQueriesContext(connection) as queries:
            for address in ("/admin/replay/targets/", "/admin/sources/kafka/"):
                assert f">{name}</a>" in admin.get(address).text
        numbers.append(len(queries))
    assert numbers[0] == numbers[1]
