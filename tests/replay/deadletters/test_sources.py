from datetime import timedelta

import pytest
from django.utils import timezone

from errors.base.access.models import AuditEntry
from replay.conditions import unread_sources
from replay.deadletters.models import DeadLetterSource

PATH = "/api/v1/dead-letter-sources"
SOURCE = {"service_name": "голос", "topics": ["voice-activity-dlq"], "bootstrap_servers": "127.0.0.1:9"}
SASL = {"sasl_username": "errata", "sasl_password": "hunter2-secret"}


def test_a_password_is_sealed_never_shown_and_kept_through_an_edit(api, signed_in):
    admin = api()
    created = admin.post(PATH, SOURCE | SASL).json()

    changed = admin.patch(f"{PATH}/{created['id']}", {"redrive": True})

    source = DeadLetterSource.objects.get()
    assert (created["redrive"], created["state"], source.redrive) == (False, "unattended", True)
    assert source.connection.client_config()["security.protocol"] == "SASL_SSL"
    assert source.connection.sasl_password == "hunter2-secret"
    page = signed_in().get(f"/admin/sources/kafka/{source.pk}/")
    shown = [
        created,
        changed.json(),
        page.text,
        bytes(source.sealed_connection),
        *AuditEntry.objects.values(),
    ]
    assert page.status_code == 200
    assert "hunter2" not in str(shown)


def test_a_saved_password_does_not_follow_the_source_to_another_broker(api):
    admin = api()
    address = f"{PATH}/{admin.post(PATH, SOURCE | SASL).json()['id']}"

    assert (
        "sasl_password again" in admin.patch(address, {"bootstrap_servers": "127.0.0.1:7"}).json()["detail"]
    )
    assert admin.patch(address, {"bootstrap_servers": "127.0.0.1:7", "sasl_username": ""}).status_code == 200
    assert DeadLetterSource.objects.get().connection.sasl_password == ""


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"topics": ["^.*"]}, "Latin letters"),
        ({"topics": []}, "topics"),
        ({"origin_topic": "voice-activity-dlq"}, "origin topic"),
        ({"bootstrap_servers": "http://127.0.0.1"}, "host:port"),
        ({"sasl_username": "errata"}, "go together"),
        ({"service_name": "taken"}, "already has"),
    ],
)
def test_a_source_that_cannot_work_is_refused_with_the_cause(api, change, cause):
    admin = api()
    admin.post(PATH, SOURCE | {"service_name": "taken"})

    assert cause in admin.post(PATH, SOURCE | change).json()["detail"]


def test_each_application_gets_a_consumer_group_of_its_own(api, other_application):
    ours, theirs = (client.post(PATH, SOURCE).json() for client in (api(), api("admin", other_application)))

    assert ours["group_id"] != theirs["group_id"]
    assert api().delete(f"{PATH}/{theirs['id']}").status_code == 404


def test_an_admin_adds_and_deletes_a_source_on_its_page(signed_in, api):
    client = signed_in()
    form = SOURCE | {"topics": "a-dlq, b-dlq\r\n", "sasl_mechanism": "PLAIN", "enabled": "on"}

    listing = client.post("/admin/sources/kafka/add/", form, follow=True)

    assert "a-dlq, b-dlq" in listing.text
    assert api().get("/api/v1/sources").json()["results"][1]["status"] == "Waiting for a consumer"
    client.post(f"/admin/sources/kafka/{DeadLetterSource.objects.get().pk}/delete/")
    assert not DeadLetterSource.objects.exists()


def test_only_an_enabled_source_that_is_not_being_read_raises_an_alert(api, application):
    def reasons(**progress):
        DeadLetterSource.objects.update(**progress)
        return [finding.facts["reason"] for finding in unread_sources(application)]

    api().post(PATH, SOURCE)

    assert reasons(checked_at=timezone.now() - timedelta(minutes=2)) == ["No consumer is running."]
    assert reasons(checked_at=timezone.now()) == []
    assert reasons(last_error="Connection refused") == ["The consumer reports an error."]
    assert reasons(enabled=False) == []
