"""Hands one message to Telegram, Slack, a webhook or the mail server."""

import html
import json
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from errors.base.core.outbound import Answer, UnreachableError, parse_retry_after, post_json
from errors.base.core.text import clean
from errors.base.core.times import format_time
from errors.base.core.webhooks import signature_headers
from errors.base.vault.keyring import unseal
from errors.reporting.alerts.events import type_and_data
from errors.reporting.alerts.failures import GONE, NotSentError
from errors.reporting.alerts.mail import send_mail
from errors.reporting.alerts.models import Channel, Delivery, Medium

TELEGRAM_API = "https://api.telegram.org"
_SLACK_ERROR = re.compile(rb"[a-z]+(_[a-z]+){1,8}")


def secrets_of(channel: Channel) -> dict[str, str]:
    return dict(json.loads(unseal(channel.secrets))) if channel.secrets else {}


def send(delivery: Delivery) -> None:
    try:
        _SENDERS[delivery.channel.medium](delivery, secrets_of(delivery.channel))
    except UnreachableError as error:
        raise NotSentError(f"No answer ({error})") from None


def _telegram(delivery: Delivery, secrets: Mapping[str, str]) -> None:
    """Without `parse_mode` nothing in the text is markup."""
    channel = delivery.channel
    message = {
        "chat_id": channel.chat_id,
        "text": _without_mentions(delivery.text),
        "link_preview_options": {"is_disabled": True},
    }
    url = f"{(channel.api_url or TELEGRAM_API).rstrip('/')}/bot{secrets['token']}/sendMessage"
    answer = post_json(url, json.dumps(message).encode())
    explanation, wait_seconds = "", 0.0
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        document = json.loads(answer.body)
        explanation = clean(document["description"].replace(secrets["token"].partition(":")[2], "…"), 200)
        wait_seconds = parse_retry_after(str(document["parameters"]["retry_after"]), now=time.time()) or 0
    _require_success(answer, explanation, wait_seconds)


def _slack(delivery: Delivery, secrets: Mapping[str, str]) -> None:
    text = html.escape(_without_mentions(delivery.text), quote=False)
    # Mattermost and Rocket.Chat read Markdown whatever `mrkdwn` says, and would make [label](address) a link.
    message = {"text": text.replace("](", "]\u200b("), "mrkdwn": False, "unfurl_links": False}
    answer = post_json(secrets["url"], json.dumps(message).encode())
    explanation = answer.body.decode() if _SLACK_ERROR.fullmatch(answer.body) else ""
    _require_success(answer, "" if explanation in secrets["url"] else explanation[:100])


def _webhook(delivery: Delivery, secrets: Mapping[str, str]) -> None:
    event_type, members = type_and_data(delivery)
    data: dict[str, Any] = {"application": delivery.application.slug, **members}
    event = {"type": event_type, "timestamp": format_time(delivery.created_at), "data": data}
    body = json.dumps(event, ensure_ascii=False).encode()
    headers = signature_headers(
        [secrets["signing_secret"]], f"msg_{delivery.message_id.hex}", body, now=int(time.time())
    )
    answer = post_json(secrets["url"], body, headers)
    if answer.status == 410:
        raise NotSentError(GONE, final=True, gone=True)
    _require_success(answer)


def _without_mentions(text: str) -> str:
    """Breaks up mentions, so that a service named @channel notifies nobody."""
    return text.replace("@", "@\u200b")


def _require_success(answer: Answer, explanation: str = "", wait_seconds: float = 0) -> None:
    if not answer.ok:
        raise NotSentError(
            f"HTTP {answer.status}: {explanation}" if explanation else f"HTTP {answer.status}",
            final=answer.status < 500 and answer.status not in (408, 425, 429),
            wait_seconds=parse_retry_after(answer.retry_after, now=time.time()) or wait_seconds,
        )


_SENDERS: dict[str, Callable[[Delivery, Mapping[str, str]], None]] = {
    Medium.TELEGRAM: _telegram,
    Medium.SLACK: _slack,
    Medium.WEBHOOK: _webhook,
    Medium.EMAIL: lambda delivery, secrets: send_mail(delivery),
}
