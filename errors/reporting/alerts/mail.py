"""Hands a message to the mail server, which answers for each recipient on its own."""

import smtplib
from contextlib import suppress

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend
from django.core.mail.message import sanitize_address

from errors.reporting.alerts.failures import NO_MAIL_SERVER, OTHERS_REACHED, NotSentError
from errors.reporting.alerts.models import Delivery

ACCEPTED, FIRST_PERMANENT = 250, 500


def send_mail(delivery: Delivery) -> None:
    """Skips those whom an earlier attempt reached, or who were refused for good."""
    if not settings.EMAIL_HOST:
        raise NotSentError(NO_MAIL_SERVER, final=True)
    recipients, codes = delivery.channel.recipients, dict(delivery.smtp_codes)
    if waiting := [each for each in recipients if each not in codes]:
        codes |= _smtp_codes(delivery, waiting)
    refused = {each: codes[each] for each in recipients if codes[each] != ACCEPTED}
    final = all(code >= FIRST_PERMANENT for code in refused.values())
    # After a final refusal only a person sends again, and means the refused addresses.
    settled = {
        each: code
        for each, code in codes.items()
        if code == ACCEPTED or (code >= FIRST_PERMANENT and not final)
    }
    Delivery.objects.filter(pk=delivery.pk).update(smtp_codes=settled)
    if refused:
        reason = "SMTP " + ", ".join(f"{code} ({each})" for each, code in refused.items())
        raise NotSentError(reason + (OTHERS_REACHED if ACCEPTED in codes.values() else ""), final=final)


def _smtp_codes(delivery: Delivery, recipients: list[str]) -> dict[str, int]:
    """Uses the connection itself, since Django's `send` drops the refusals that `sendmail` returns."""
    headers = {"Message-ID": f"<{delivery.message_id}@errata.invalid>", "Auto-Submitted": "auto-generated"}
    mail = EmailMessage(delivery.subject, delivery.text, to=delivery.channel.recipients, headers=headers)
    backend, unless_refused = EmailBackend(), ACCEPTED
    try:
        envelope = {each: sanitize_address(each, "utf-8") for each in recipients}
        backend.open()
        assert backend.connection
        refused = backend.connection.sendmail(
            sanitize_address(mail.from_email, "utf-8"),
            list(envelope.values()),
            mail.message().as_bytes(linesep="\r\n"),  # type: ignore[call-arg]
        )
    except smtplib.SMTPRecipientsRefused as error:
        # Nobody got it. A 421 ends the session, so it also stands for those whom the server did not refuse.
        refused, unless_refused = error.recipients, 421
    except smtplib.SMTPResponseException as error:
        reason = f"SMTP {error.smtp_code} ({type(error).__name__})"
        raise NotSentError(reason, final=error.smtp_code >= FIRST_PERMANENT) from None
    except (OSError, ValueError) as error:
        raise NotSentError(f"SMTP ({type(error).__name__})") from None
    finally:
        # A failed QUIT does not undo the delivery.
        with suppress(OSError):
            backend.close()
    return {each: refused[sent][0] if sent in refused else unless_refused for each, sent in envelope.items()}
