"""Adds, changes and deletes dead-letter sources."""

import re
from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from errors.base.core.problems import Conflict, Invalid
from errors.base.core.sql import lock_until_commit
from errors.ingest.rules import Rules
from replay.deadletters.connections import changed_connection, visible_settings
from replay.deadletters.models import DeadLetterSource
from replay.kafka.headers import TOPIC_NAME

SETTINGS = ("service_name", "topics", "origin_topic", "group_id", "enabled", "redrive")
MAX_TOPICS = 50


def sources_of(actor: Actor) -> QuerySet[DeadLetterSource]:
    actor.require(DeadLetterSource.access.change)
    return DeadLetterSource.objects.filter(application=actor.application)


def settings_of(source: DeadLetterSource) -> dict[str, Any]:
    """Without its secrets."""
    return {name: getattr(source, name) for name in SETTINGS} | visible_settings(source.connection)


@transaction.atomic
def save_source(actor: Actor, source_id: int | None, changes: Mapping[str, Any]) -> DeadLetterSource:
    """`changes` holds any of SETTINGS and of the connection's fields. Without an id, adds a source."""
    sources = sources_of(actor)
    lock_until_commit("dead-letter sources")
    is_new = source_id is None
    source = DeadLetterSource(application=actor.application) if is_new else actor.get(sources, pk=source_id)
    before = None if is_new else settings_of(source)
    for name in changes.keys() & SETTINGS:
        setattr(source, name, changes[name])
    old = None if is_new else source.connection
    connection = changed_connection(old, {n: value for n, value in changes.items() if n not in SETTINGS})
    if connection != old:
        source.connection = connection
        source.checked_at, source.last_error = None, ""
    source.topics = list(dict.fromkeys(source.topics))
    source.group_id = source.group_id or default_group(actor.application, source.service_name)
    _check(source, others=sources.exclude(pk=source_id or 0))
    source.save()
    action = "kafka_source.create" if is_new else "kafka_source.change"
    audit(actor, action, source, before=before, after=settings_of(source))
    return source


@transaction.atomic
def delete_source(actor: Actor, source_id: int) -> None:
    lock_until_commit("dead-letter sources")
    source = actor.get(sources_of(actor), pk=source_id)
    audit(actor, "kafka_source.delete", source, before=settings_of(source))
    source.delete()


def default_group(application: Application, service_name: str) -> str:
    """Two portals in one group would each get half the records. A source added again goes on where it was."""
    own = Rules(application).digest("consumer group", service_name)[:4].hex()
    return f"errata-{re.sub(r'[^A-Za-z0-9._]+', '-', service_name)}-{own}"


def _check(source: DeadLetterSource, others: QuerySet[DeadLetterSource]) -> None:
    names = [*source.topics, source.group_id, *filter(None, [source.origin_topic])]
    if not all(map(TOPIC_NAME.fullmatch, names)):
        raise Invalid(_("A topic's or group's name has only Latin letters, digits, '.', '_' and '-'."))
    if source.origin_topic in source.topics:
        raise Invalid(_("The origin topic cannot be one of the dead-letter topics."))
    if others.filter(service_name=source.service_name).exists():
        raise Conflict(_("This service already has a source. Add the topics to that one."))
