import sys

import pytest
from standardwebhooks import Webhook

from errors.reporting.alerts import media
from errors.reporting.alerts.channels import add_channel
from errors.reporting.alerts.kinds import AlertKind, Finding
from errors.reporting.alerts.models import Delivery
from errors.reporting.alerts.outbox import send_again, send_test, send_waiting
from errors.reporting.alerts.raising import raise_events
from tests.support.target import Reply, redirect, refusing_url

TOKEN = "123456:planted-secret-of-the-bot"
HOSTILE = "<!channel> @here <b>&amp;\r\nBcc: [a](http://b)"


def alert(application, name="ERR-702"):
    raise_events(application, AlertKind.NEW_GROUP, [Finding("http://portal/g", {"group": name}, key=name)])
    send_waiting()


@pytest.fixture
def telegram(actor, receiver):
    values = {"name": "tg", "medium": "telegram", "token": TOKEN, "chat_id": "-100", "api_url": receiver.url}
    return add_channel(actor, values)[0]


def test_telegram_gets_plain_text(application, telegram, receiver):
    alert(application, HOSTILE)

    [request] = receiver.requests
    assert request.target == f"/bot{TOKEN}/sendMessage"
    assert request.json().keys() == {"chat_id", "text", "link_preview_options"}
    assert "<!channel> @\u200bhere <b>&amp; Bcc:" in request.json()["text"]


def test_a_senders_text_stays_text_in_slack(application, slack):
    channel = slack()

    alert(application, HOSTILE)

    assert "&lt;!channel&gt; @\u200bhere &lt;b&gt;&amp;amp; Bcc: [a]\u200b(http://b)" in channel.heard()[0]


def test_a_webhook_verifies_with_the_reference_library_and_keeps_its_id(actor, receiver, later):
    _, secret = add_channel(actor, {"name": "hook", "medium": "webhook", "url": receiver.url})
    receiver.queue(Reply(500))
    alert(actor.application)
    later(seconds=6)
    send_waiting()

    first, second = receiver.requests
    event = Webhook(secret).verify(second.body, dict(second.headers))
    assert first.headers["webhook-id"] == second.headers["webhook-id"]
    assert [(each["kind"], each["state"]) for each in event["data"]["alerts"]] == [("new_group", "firing")]


def test_a_webhook_that_is_gone_is_switched_off(actor, receiver):
    channel, _ = add_channel(actor, {"name": "hook", "medium": "webhook", "url": receiver.url})
    receiver.queue(Reply(410))

    alert(actor.application)

    channel.refresh_from_db()
    assert not channel.enabled


def test_telegrams_own_wait_is_obeyed(application, telegram, receiver, later):
    receiver.queue(
        Reply(429, {"ok": False, "description": "Too Many Requests", "parameters": {"retry_after": 40}})
    )
    alert(application)
    sent = []
    for _ in range(2):
        later(seconds=25)
        send_waiting()
        sent.append(len(receiver.requests))

    assert sent == [1, 2]
    assert Delivery.objects.get().state == "sent"


def test_news_during_an_outage_arrives_as_one_digest(application, slack, receiver, later):
    slack()
    receiver.script = lambda request: Reply(503)
    for number in range(6):
        alert(application, f"group {number}")
        later(minutes=20)
    receiver.script = lambda request: Reply(200)
    send_waiting()
    send_waiting()

    first, digest = Delivery.objects.filter(state="sent").order_by("id")
    assert (first.attempts, digest.items["total"]) == (7, 5)


def test_a_message_is_sent_again_after_a_crash(application, slack, later, monkeypatch):
    channel = slack()
    with monkeypatch.context() as patch:
        patch.setattr(media, "send", lambda delivery: sys.exit())
        with pytest.raises(SystemExit):
            alert(application)
    send_waiting()
    assert channel.heard() == []
    later(minutes=3)

    send_waiting()

    assert len(channel.heard()) == 1


def test_a_refusal_is_final_until_a_person_tries_again(actor, slack, receiver):
    slack()
    receiver.queue(Reply(404, b"no_service"))
    alert(actor.application)
    delivery = Delivery.objects.get()
    assert (delivery.state, delivery.failure) == ("failed", "HTTP 404: no_service")

    send_again(actor, delivery.pk)
    send_waiting()

    assert Delivery.objects.get().state == "sent"


def test_no_failure_quotes_a_secret(actor, telegram, slack, receiver, caplog):
    caplog.set_level("DEBUG")
    receiver.queue(
        Reply(401, {"description": f"Unknown /bot{TOKEN}"}),
        Reply(404, b"planted_secret"),
        redirect(receiver.url + "/elsewhere"),
        Reply(raw=b"nonsense planted_secret\r\n\r\n"),
    )
    hook = slack("/planted_secret")
    with refusing_url() as url:
        channels = (telegram, hook, hook, hook, slack(url=url + "/planted_secret"))
        failures = [send_test(actor, channel.pk).failure for channel in channels]

    assert failures == [
        "HTTP 401: Unknown /bot123456:…",
        "HTTP 404",
        "HTTP 307",
        "No answer (ClientResponseError)",
        "No answer (ClientConnectorError)",
    ]
    assert "planted" not in caplog.text


def test_alerts_still_leave_after_the_clock_is_set_back(actor, slack, receiver, later):
    channel = slack()
    receiver.queue(Reply(500))
    raise_events(actor.application, AlertKind.NEW_GROUP, [Finding("/1", {"group": "before"}, key="1")])
    send_waiting()

    later(hours=-3)
    raise_events(actor.application, AlertKind.NEW_GROUP, [Finding("/2", {"group": "after"}, key="2")])
    send_waiting()
    send_waiting()

    assert ["before" in text for text in channel.heard()] == [True, True, False]
