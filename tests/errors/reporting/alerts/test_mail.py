"""Mail to a real SMTP server, aiosmtpd."""

from collections import Counter
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from errors.reporting.alerts.channels import add_channel
from errors.reporting.alerts.failures import explain
from errors.reporting.alerts.models import Delivery
from errors.reporting.alerts.outbox import send_again, send_test, send_waiting
from tests.errors.reporting.alerts.test_sending import HOSTILE, alert
from tests.support.certificates import Authority
from tests.support.ports import free_port

ANNA, BORIS, GONE = "anna@call.test", "boris@call.test", "gone@call.test"


class Mailbox:
    def __init__(self):
        self.refusals, self.asked, self.got, self.mails = {}, Counter(), Counter(), []

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        self.asked[address] += 1
        if address in self.refusals:
            return f"{self.refusals[address]} no"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.got.update(envelope.rcpt_tos)
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@pytest.fixture
def mail_to(actor, settings, request):
    """Starts the server and adds a channel."""

    def start(*recipients, **options):
        mailbox = Mailbox()
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()
        server = Controller(
            mailbox, "127.0.0.1", settings.EMAIL_PORT, server_hostname="mail", ready_timeout=60, **options
        )
        server.start()
        request.addfinalizer(server.stop)
        values = {"name": "mail", "medium": "email", "recipients": list(recipients), "language": "ru"}
        mailbox.channel, _ = add_channel(actor, values)
        return mailbox

    return start


def outcome():
    return Delivery.objects.values_list("state", "failure").get()


def test_an_alert_arrives_and_a_senders_text_stays_text(application, mail_to):
    mailbox = mail_to(ANNA)

    alert(application, HOSTILE)

    [mail] = mailbox.mails
    assert (mail["To"], mail["Bcc"], outcome()) == (ANNA, None, ("sent", ""))
    assert mail["Subject"].endswith("Новая группа")
    assert "http://portal/g" in mail.get_content()


@pytest.mark.parametrize(("code", "state"), [(550, "failed"), (451, "pending")])
def test_only_a_temporary_refusal_is_tried_again(application, mail_to, code, state):
    mail_to(GONE).refusals[GONE] = code

    alert(application)

    assert outcome() == (state, f"SMTP {code} ({GONE})")


def test_each_recipient_gets_it_once_and_a_refused_one_is_named(actor, mail_to, later):
    mailbox = mail_to(ANNA, BORIS, GONE)
    mailbox.refusals = {BORIS: 452, GONE: 550}
    alert(actor.application)
    assert outcome() == ("pending", f"SMTP 452 ({BORIS}), 550 ({GONE}); the others got it")

    mailbox.refusals = {}
    later(seconds=6)
    send_waiting()
    state, failure = outcome()
    assert (state, mailbox.asked[GONE]) == ("failed", 1)
    assert explain(failure).endswith(f"The others got the message. SMTP 550 ({GONE})")

    send_again(actor, Delivery.objects.get().pk)
    send_waiting()
    assert (outcome(), mailbox.got) == (("sent", ""), {ANNA: 1, BORIS: 1, GONE: 1})


def test_a_session_that_the_server_ends_has_reached_nobody(application, mail_to):
    mailbox = mail_to(ANNA, BORIS)
    mailbox.refusals[BORIS] = 421

    alert(application)

    assert (outcome(), mailbox.got) == (("pending", f"SMTP 421 ({ANNA}), 421 ({BORIS})"), {})


def test_one_full_mailbox_does_not_hold_back_the_next_alert(application, mail_to, later):
    mailbox = mail_to(ANNA, BORIS)
    mailbox.refusals[BORIS] = 452
    alert(application, "first")
    later(minutes=20)

    alert(application, "second")

    assert mailbox.got == {ANNA: 2}


def test_the_password_goes_only_to_a_server_with_a_trusted_certificate(
    actor, mail_to, settings, tmp_path, monkeypatch
):
    context, passwords = Authority().server_context(tmp_path), []

    def authenticator(server, session, envelope, mechanism, given):
        passwords.append(given.password)
        return AuthResult(success=True)

    mailbox = mail_to(ANNA, tls_context=context, auth_required=True, authenticator=authenticator)
    settings.EMAIL_USE_TLS, settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = True, "errata", "s3cret"

    assert send_test(actor, mailbox.channel.pk).failure == "SMTP (SSLCertVerificationError)"
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    assert send_test(actor, mailbox.channel.pk).state == "sent"
    assert (passwords, mailbox.got) == ([b"s3cret"], {ANNA: 1})
