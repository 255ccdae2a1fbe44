"""The pages and the API."""

import pytest

from errors.base.access.models import AuditEntry
from errors.reporting.alerts.models import AlertSettings, Channel, Delivery, Threshold
from tests.support.logs import add_log
from tests.support.target import Reply, refusing_url

TOKEN = "123456:planted-secret-of-the-bot"
TELEGRAM = {"name": "tg", "medium": "telegram", "token": TOKEN, "chat_id": "-100"}
PAGES = ["", "channels/", "rules/", "rules/add/", "messages/", "messages/?failed"]


def test_secrets_go_in_and_never_come_out(api, signed_in, receiver):
    client, admin = api(), signed_in()
    created = [
        client.post("/api/v1/alert-channels", values)
        for values in (
            TELEGRAM | {"api_url": receiver.url},
            {"name": "hook", "medium": "webhook", "url": receiver.url + "/planted"},
        )
    ]
    telegram, hook = (answer.json()["id"] for answer in created)
    signing_secret = created[1].json()["signing_secret"]
    answers = [
        created[0],
        client.patch(f"/api/v1/alert-channels/{hook}", {"url": receiver.url + "/planted2"}),
        client.post(f"/api/v1/alert-channels/{hook}/test"),
        *(client.get(f"/api/v1/{path}") for path in ("alert-channels", "alert-deliveries", "audit-log")),
        admin.post(f"/admin/alerts/channels/{telegram}/", {"name": "", "token": TOKEN}),
        *(admin.get(f"/admin/alerts/{page}") for page in (*PAGES, f"channels/{hook}/")),
    ]

    assert {answer.status_code for answer in answers} == {200, 201}
    assert receiver.requests[0].target == "/planted2"
    stored = str([*Channel.objects.values_list(), *AuditEntry.objects.values_list()])
    for text in (stored, *(answer.content.decode() for answer in answers)):
        assert "planted" not in text
        assert signing_secret not in text


def test_a_stored_token_cannot_be_pointed_at_another_address(api, receiver):
    client = api()
    channel_id = client.post("/api/v1/alert-channels", TELEGRAM | {"api_url": receiver.url}).json()["id"]

    answer = client.patch(f"/api/v1/alert-channels/{channel_id}", {"api_url": receiver.url + "/mine"})

    assert answer.status_code == 400
    assert "token again" in answer.json()["detail"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (TELEGRAM | {"token": "planted/../x"}, "bot token"),
        (TELEGRAM | {"chat_id": "my chat"}, "chat"),
        (TELEGRAM | {"api_url": f"http://127.0.0.1/bot{TOKEN}"}, "no token"),
        (TELEGRAM | {"url": "http://127.0.0.1/planted"}, "has no url"),
        (TELEGRAM | {"kinds": ["weather"]}, "weather"),
        (TELEGRAM | {"name": "\x00"}, "name"),
        ({"name": "s", "medium": "slack", "url": "file:///planted"}, "http"),
        ({"name": "s", "medium": "slack", "url": "http://[planted"}, "http"),
        (
            {"name": "w", "medium": "webhook", "url": "http://127.0.0.1", "signing_secret": "planted"},
            "whsec_",
        ),
        ({"name": "m", "medium": "email"}, "recipient"),
    ],
)
def test_a_bad_channel_is_refused_with_its_cause(api, values, cause):
    answer = api().post("/api/v1/alert-channels", values)

    assert answer.status_code == 400
    assert cause in answer.content.decode()
    assert "planted" not in answer.content.decode()


def test_a_channel_added_on_the_page_shows_its_failure_until_it_works(application, signed_in, receiver, work):
    admin = signed_in()
    form = {"name": "Ops", "language": "en", "kinds": ["new_group"], "enabled": "on"}
    assert (
        admin.post("/admin/alerts/channels/add/?medium=slack", form | {"url": receiver.url}).status_code
        == 302
    )
    channel = Channel.objects.get()
    receiver.queue(Reply(403))
    add_log(application)
    work()
    assert "Messages are not reaching Ops." in signed_in("viewer").get("/admin/alerts/").text

    assert admin.post(f"/admin/alerts/channels/{channel.pk}/", form).status_code == 302
    tested = admin.post(f"/admin/alerts/channels/{channel.pk}/test/", follow=True)

    assert "The test was sent." in tested.text
    assert "not reaching" not in admin.get("/admin/alerts/").text


def test_rules_are_changed_on_the_page_and_through_the_api(application, api, signed_in):
    client, admin = api(), signed_in()
    form = {"metric": "mttr", "direction": "above", "value": "3600", "window_minutes": "1440"}
    admin.post("/admin/alerts/rules/add/", form)
    made = client.post("/api/v1/alert-thresholds", {"metric": "report-success-rate", "value": 95}).json()
    admin.post("/admin/alerts/rules/", {"cool_down_minutes": 5, "spike_factor": 3, "spike_least_logs": 9})
    client.patch("/api/v1/alert-settings", {"spike_factor": 4})

    assert made["direction"] == "below"
    assert client.post("/api/v1/alert-thresholds", {"metric": "mttr", "value": "nan"}).status_code == 400
    assert client.delete(f"/api/v1/alert-thresholds/{made['id']}").status_code == 204
    assert str(Threshold.objects.get()) == "mttr > 3600"
    rules = AlertSettings.of(application)
    assert (rules.cool_down_minutes, rules.spike_factor) == (5, 4)


def test_alerts_are_listed_by_state(application, api, work):
    add_log(application)
    work()
    viewer = api("viewer")

    assert [row["kind"] for row in viewer.get("/api/v1/alerts").json()["results"]] == ["new_group"]
    assert viewer.get("/api/v1/alerts?firing=true").json()["results"] == []
    assert len(viewer.get("/api/v1/alerts?firing=false&kind=new_group").json()["results"]) == 1
    for query in ("firing=maybe", "kind=weather"):
        assert viewer.get(f"/api/v1/alerts?{query}").status_code == 400


def test_a_taken_channel_name_is_refused_and_a_bad_address_is_shown_at_its_field(slack, signed_in, receiver):
    channel, admin = slack(name="Ops"), signed_in()

    def errors(address, **values):
        answer = admin.post(f"/admin/alerts/channels/{address}", {"language": "en"} | values)
        return answer.context["adminform"].form.errors

    assert errors("add/?medium=slack", name="ops", url=receiver.url) == {
        "name": ["Another channel already has this name."]
    }
    assert errors(f"{channel.pk}/", name="Ops", url="nowhere").keys() == {"url"}
    assert Channel.objects.get().enabled


def test_a_failure_is_russian_on_russian_pages_and_english_in_the_api(slack, api, signed_in, receiver):
    admin, client = signed_in(), api()
    receiver.queue(Reply(403))
    with refusing_url() as url:
        for channel in (slack(), slack("/closed", url=url), slack("/working")):
            client.post(f"/api/v1/alert-channels/{channel.pk}/test")

    for address in ("", "channels/", "messages/?failed=on"):
        page = admin.get(f"/admin/alerts/{address}", headers={"Accept-Language": "ru"}).text
        assert "Адресат отказал в доступе. HTTP 403" in page
        assert "Не удалось соединиться с адресатом." in page
        assert "No answer" not in page
    assert "/working" not in page
    listed = client.get("/api/v1/alert-deliveries?state=failed", headers={"Accept-Language": "ru"}).json()
    assert [row["failure"] for row in listed["results"]] == ["No answer (ClientConnectorError)", "HTTP 403"]

    admin.post(f"/admin/alerts/messages/{listed['results'][0]['id']}/retry/")
    assert Delivery.objects.filter(state="pending").count() == 1
