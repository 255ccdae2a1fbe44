"""Adds, changes and removes channels. Their secrets are stored encrypted and never shown."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit, snapshot
from errors.base.access.models import Application
from errors.base.core.problems import Conflict, Invalid
from errors.base.core.sql import lock_until_commit
from errors.base.core.webhooks import decode_secret, generate_secret
from errors.base.vault.keyring import seal
from errors.logs.environments import environment_of
from errors.reporting.alerts.failures import SWITCHED_OFF
from errors.reporting.alerts.media import secrets_of
from errors.reporting.alerts.models import Channel, Delivery, DeliveryState, Medium, Notice
from errors.reporting.alerts.routing import catch_up

COMMON_FIELDS = ("name", "language", "teams", "environments", "kinds", "enabled")
OWN_FIELDS: dict[str, tuple[str, ...]] = {
    Medium.TELEGRAM: ("token", "chat_id", "api_url"),
    Medium.SLACK: ("url",),
    Medium.WEBHOOK: ("url", "signing_secret", "events"),
    Medium.EMAIL: ("recipients",),
}
SECRETS = ("token", "url", "signing_secret")


def with_failure(channels: QuerySet[Channel]) -> QuerySet[Any]:
    """Adds `failure`: why its latest attempt failed, "" if it worked, or None before the first."""
    tried = Delivery.objects.filter(channel=OuterRef("pk")).exclude(state=DeliveryState.PENDING, failure="")
    return channels.annotate(failure=Subquery(tried.order_by("-id").values("failure")[:1]))


def new_channel(application: Application, medium: str) -> Channel:
    """With the defaults, and not saved."""
    language = next((code for code in application.languages if code in dict(settings.LANGUAGES)), "en")
    return Channel(application=application, medium=medium, name=str(Medium(medium).label), language=language)


@transaction.atomic
def add_channel(actor: Actor, values: Mapping[str, Any]) -> tuple[Channel, str]:
    """Also returns the signing secret if this call made one. It is never shown again."""
    actor.require(Channel.access.change)
    changes = dict(values)
    channel = new_channel(actor.application, changes.pop("medium"))
    made = ""
    if channel.medium == Medium.WEBHOOK and not changes.get("signing_secret"):
        made = changes["signing_secret"] = generate_secret()
    _save(channel, changes)
    audit(actor, "alert_channel.add", channel, after=snapshot(channel))
    return channel, made


@transaction.atomic
def change_channel(actor: Actor, channel_id: int, changes: Mapping[str, Any]) -> Channel:
    """An empty secret keeps the stored one."""
    actor.require(Channel.access.change)
    channel = actor.get(Channel.objects.select_for_update(no_key=True), pk=channel_id)
    if changes.get("medium", channel.medium) != channel.medium:
        raise Invalid(_("A channel cannot change its medium. Add another one."))
    if changes.get("api_url", channel.api_url) != channel.api_url and not changes.get("token"):
        raise _invalid("token", _("Enter the bot token again: it would be sent to the new address."))
    before = snapshot(channel)
    _save(channel, {name: value for name, value in changes.items() if name != "medium"})
    replaced = [name for name in SECRETS if changes.get(name)]
    after = snapshot(channel) | ({"replaced": replaced} if replaced else {})
    audit(actor, "alert_channel.change", channel, before=before, after=after)
    return channel


@transaction.atomic
def delete_channel(actor: Actor, channel_id: int) -> None:
    actor.require(Channel.access.change)
    channel = actor.get(Channel.objects.select_for_update(), pk=channel_id)
    audit(actor, "alert_channel.delete", channel, before=snapshot(channel))
    channel.delete()


def _save(channel: Channel, changes: Mapping[str, Any]) -> None:
    _check_name(channel, changes.get("name", channel.name))
    secrets = secrets_of(channel)
    for name, value in changes.items():
        if value and name not in (*COMMON_FIELDS, *OWN_FIELDS[channel.medium]):
            raise Invalid(_("This kind of channel has no %(field)s.") % {"field": name})
        if name not in SECRETS:
            setattr(channel, name, value)
        elif value:
            secrets[name] = value
    channel.environments = list(dict.fromkeys(map(environment_of, channel.environments)))
    _check(channel, secrets)
    channel.secrets = seal(json.dumps(secrets).encode())
    channel.save()
    pending = channel.deliveries.filter(state=DeliveryState.PENDING)
    if channel.enabled:
        pending.exclude(failure="").update(due_at=timezone.now())
        catch_up(channel)
    else:
        Notice.objects.filter(channel=channel, waiting=True).delete()
        pending.update(state=DeliveryState.FAILED, failure=SWITCHED_OFF)


def _check_name(channel: Channel, name: str) -> None:
    """The outbox, the warnings and a settings file tell channels apart by name alone."""
    if channel.pk and name == channel.name:
        return
    lock_until_commit(f"channel names of {channel.application_id}")
    others = Channel.objects.filter(application=channel.application_id).exclude(pk=channel.pk or 0)
    if name.lower() in map(str.lower, others.values_list("name", flat=True)):
        raise Conflict("name: " + _("Another channel already has this name."))


def _check(channel: Channel, secrets: Mapping[str, str]) -> None:
    if channel.medium == Medium.TELEGRAM:
        _check_telegram(channel, secrets.get("token", ""))
    elif channel.medium == Medium.EMAIL:
        if not channel.recipients:
            raise _invalid("recipients", _("Give at least one recipient."))
    elif not _is_address(secrets.get("url", "")):
        raise _invalid("url", _("The webhook URL must be a full http or https address."))
    if "signing_secret" in secrets:
        try:
            decode_secret(secrets["signing_secret"])
        except ValueError:
            raise _invalid(
                "signing_secret", _("A signing secret is whsec_ and 24 or more bytes in base64.")
            ) from None


def _check_telegram(channel: Channel, token: str) -> None:
    if not re.fullmatch(r"\d+:[\w-]{20,}", token, re.ASCII):
        raise _invalid("token", _("A bot token is a number, a colon and a long code. @BotFather gives it."))
    if not re.fullmatch(r"-?\d+|@\w+", channel.chat_id, re.ASCII):
        raise _invalid("chat_id", _("The chat must be a number or a name that starts with @."))
    if channel.api_url and (not _is_address(channel.api_url) or re.search(r"[@?#]|/bot\d", channel.api_url)):
        raise _invalid(
            "api_url", _("The Bot API address must be an http or https address with no token or password.")
        )


def _invalid(field: str, reason: str) -> Invalid:
    return Invalid(f"{field}: {reason}")


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return usable and url.isprintable() and " " not in url
