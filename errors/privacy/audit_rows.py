"""Takes a user's id out of the audit log. The rows stay, and so does everything about the portal's staff."""

from typing import Any

from errors.base.access.models import Application, AuditEntry
from errors.base.core.mentions import ERASED, Mentions
from errors.base.core.personal_data import scrubbed_columns
from errors.base.core.text import clean
from errors.ingest.erased import IdKind, id_digest
from errors.ingest.rules import Rules
from errors.ingest.sources.erasure import file_name_without
from errors.privacy.erasers import erasers
from errors.privacy.models import Erasure

BATCH = 2000
ERASE_ACTION = "user.erase"

# These record staff, keys and settings, which may have the same name as a user. Only a reason is free text.
_STAFF_ACTIONS = (
    *("person.", "key.", "application.", "encryption.", "code.", "registry.", "release.", "metric."),
    *("alert_", "target.", "inbox.", "kafka_source.", "group.", "replay."),
)
_LENGTHS = {"subject": 300, "correlation_id": 256}

Changes = dict[int, dict[str, Any]]


def search_audit(application: Application, user: Mentions, after_id: int) -> tuple[list[int], Changes]:
    """The ids of the next batch, and the new values of those that name the user."""
    later = AuditEntry.objects.filter(application=application, pk__gt=after_id)
    entries = list(later.order_by("pk")[:BATCH])
    digest = id_digest(Rules(application), IdKind.USER, user.user_id)
    erasures = set(map(str, Erasure.objects.filter(application=application, digest=digest)))
    changes = {entry.pk: _changes(entry, user, erasures) for entry in entries}
    return list(changes), {entry_id: values for entry_id, values in changes.items() if values}


def count_audit_rows(application: Application, user: Mentions) -> int:
    found = {row for eraser in erasers() if eraser.audit_rows for row in eraser.audit_rows(application, user)}
    searched = [0]
    while searched:
        searched, changes = search_audit(application, user, searched[-1])
        found.update(changes)
    return len(found)


def _changes(entry: AuditEntry, user: Mentions, erasures: set[str]) -> dict[str, Any]:
    names = (
        ["reason", "correlation_id"]
        if entry.action.startswith(_STAFF_ACTIONS)
        else scrubbed_columns(AuditEntry)
    )
    new = {name: _scrubbed(getattr(entry, name), user) for name in names}
    if entry.action == ERASE_ACTION and entry.subject in erasures:
        new["reason"] = user.replace(entry.reason, own=True)
    elif entry.action.startswith("file."):
        new["subject"] = file_name_without(user, entry.subject)
    return {
        name: clean(value, _LENGTHS[name]) if name in _LENGTHS else value
        for name, value in new.items()
        if value != getattr(entry, name)
    }


def _scrubbed(value: Any, user: Mentions, name: str = "") -> Any:
    if isinstance(value, dict):
        return {
            key: item if key.endswith("_by") else _scrubbed(item, user, key) for key, item in value.items()
        }
    if isinstance(value, list):
        return [_scrubbed(item, user, name) for item in value]
    if str(value) == user.user_id and user.found_in(f"{name}={value}"):
        return ERASED
    return user.replace(value) if isinstance(value, str) else value
