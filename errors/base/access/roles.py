"""Roles and what each may do."""

from enum import StrEnum
from typing import NamedTuple

from django.db import models
from django.utils.translation import gettext_lazy as _


class Permission(StrEnum):
    VIEW = "view"  # Dashboards, metrics and the registry: no messages, payloads or user ids.
    READ_LOGS = "read_logs"
    TRIAGE = "triage"
    REPLAY = "replay"
    EDIT_REGISTRY = "edit_registry"
    REVEAL = "reveal"
    ERASE = "erase"
    MANAGE = "manage"  # Targets, keys, people and the application's settings.
    INGEST = "ingest"
    INGEST_MOBILE = "ingest_mobile"
    READ_MAPPINGS = "read_mappings"
    SCRAPE = "scrape"


class Access(NamedTuple):
    """Who may see a model's rows, and who may change them. Its admin, API and functions all read this."""

    view: Permission
    change: Permission


ADMINS_ONLY = Access(view=Permission.MANAGE, change=Permission.MANAGE)


class Role(models.TextChoices):
    VIEWER = "viewer", _("Viewer")
    ENGINEER = "engineer", _("Engineer")
    OPERATOR = "operator", _("Operator")
    EDITOR = "editor", _("Editor")
    ADMIN = "admin", _("Admin")
    INGEST = "ingest", _("Ingest")
    MOBILE = "mobile", _("Mobile")
    METRICS = "metrics", _("Metrics")


PEOPLE_ROLES = (Role.VIEWER, Role.ENGINEER, Role.OPERATOR, Role.EDITOR, Role.ADMIN)

_VIEWER = frozenset({Permission.VIEW, Permission.READ_MAPPINGS})
_ENGINEER = _VIEWER | {Permission.READ_LOGS, Permission.TRIAGE}

PERMISSIONS: dict[str, frozenset[Permission]] = {
    Role.VIEWER: _VIEWER,
    Role.ENGINEER: _ENGINEER,
    Role.OPERATOR: _ENGINEER | {Permission.REPLAY},
    Role.EDITOR: _VIEWER | {Permission.EDIT_REGISTRY},
    Role.ADMIN: frozenset(Permission),
    Role.INGEST: frozenset({Permission.INGEST, Permission.READ_MAPPINGS}),
    Role.MOBILE: frozenset({Permission.INGEST_MOBILE}),
    Role.METRICS: frozenset({Permission.SCRAPE}),
}

DESCRIPTIONS = {
    Role.VIEWER: _("Dashboards, metrics and the registry. No messages, payloads or user ids."),
    Role.ENGINEER: _("A viewer who also reads, triages and exports masked logs."),
    Role.OPERATOR: _("An engineer who also replays, edits and dismisses requests."),
    Role.EDITOR: _("A viewer who also edits and publishes the registry."),
    Role.ADMIN: _("Everything, including secrets, erasure, targets, keys and people."),
    Role.INGEST: _("For services: writes logs and counts, and reads the mappings."),
    Role.MOBILE: _("For apps: writes mobile logs and nothing else."),
    Role.METRICS: _("For Prometheus: scrapes /metrics."),
}
