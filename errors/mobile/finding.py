"""Filters mobile logs, for the list and the API."""

from collections.abc import Mapping
from typing import Any

from django.db.models import F, Q, QuerySet
from rest_framework import serializers

from errors.base.access.actors import Actor
from errors.base.access.roles import Permission
from errors.base.web.api import PageQuery
from errors.base.web.paging import Rows
from errors.console.groups.cursors import CursorField, rows_after
from errors.mobile.models import FACETS, Cause, MobileLog
from errors.mobile.writing import check_server_logs
from errors.registry.codes import canonical_code

_SEARCHED = ("system_message", "local_error_code", "component", "action")
# Each parameter's look-up.
_LOOKUPS = {
    **{name: name for name in (*FACETS, "cause", "correlation_id", "environment")},
    "since": "timestamp__gte",
    "until": "timestamp__lt",
    "received_since": "received_at__gte",
}


def _text(help_text: str | None = None) -> serializers.CharField:
    return serializers.CharField(required=False, max_length=512, trim_whitespace=False, help_text=help_text)


class MobileQuery(PageQuery):
    q = _text("A correlation id, a code, or part of the message, component or action.")
    cause = serializers.ChoiceField(Cause.values, required=False)
    correlation_id = _text()
    version = _text()
    device_model = _text()
    connection_type = _text()
    screen = _text()
    platform = _text()
    environment = _text()
    since = serializers.DateTimeField(required=False)
    until = serializers.DateTimeField(required=False)
    received_since = serializers.DateTimeField(required=False)
    cursor = CursorField()  # type: ignore[assignment]


def with_id_recognised(actor: Actor, query: Mapping[str, Any]) -> dict[str, Any]:
    """A `q` that is a known correlation id becomes that filter, which has an index."""
    q = query.get("q", "").strip()
    if q and "correlation_id" not in query and matching_logs(actor, {"correlation_id": q}).exists():
        return {**query, "q": "", "correlation_id": q}
    return dict(query)


def matching_logs(actor: Actor, query: Mapping[str, Any]) -> QuerySet[MobileLog]:
    """Takes a validated MobileQuery."""
    actor.require(Permission.READ_LOGS)
    exact = {lookup: query[name] for name, lookup in _LOOKUPS.items() if query.get(name)}
    logs = MobileLog.objects.filter(application=actor.application, **exact)
    if q := query.get("q", "").strip():
        holds = [(f"{column}__icontains", q) for column in _SEARCHED]
        logs = logs.filter(Q(*holds, error_code=canonical_code(q), _connector=Q.OR))
    return logs


def newest_logs(actor: Actor, query: Mapping[str, Any]) -> Rows[MobileLog]:
    return rows_after(matching_logs(actor, query), F("timestamp"), query.get("cursor"), query["limit"])


def find_log(actor: Actor, log_id: int) -> MobileLog:
    """Its cause is right even when the feed has not yet seen the server's log."""
    log = actor.get(matching_logs(actor, {}), pk=log_id)
    check_server_logs([log])
    return log
