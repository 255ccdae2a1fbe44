"""Checks on Errata itself: its workers, its background work and its disk."""

import shutil
from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db.models import Count

from errors.base.access.models import Application
from errors.base.core.sql import database_bytes
from errors.base.scheduling.health import background_health
from errors.base.web.scope import public_link
from errors.logs.setaside.models import SetAsideLog
from errors.reporting.alerts.kinds import Finding
from errors.reporting.alerts.models import AlertSettings

GB = 1024**3
# Shares of the disk in use. The alert is sent again as each is passed.
DISK_LEVELS = (0.85, 0.92, 0.97)
# A large disk with this much left is not about to fill.
AMPLE_FREE_BYTES = 200 * GB


def stalled_workers(application: Application) -> Iterator[Finding]:
    health = background_health()
    if health.worker_stalled:
        yield Finding(
            public_link(application, "admin:index"), {"minutes": health.overdue // timedelta(minutes=1)}
        )


def failing_upkeep(application: Application) -> Iterator[Finding]:
    for name in background_health().failing_jobs:
        yield Finding(public_link(application, "admin:index"), {"job": name.rpartition(".")[2]}, key=name)
    set_aside = SetAsideLog.objects.filter(application=application).values_list("feed")
    for feed, count in set_aside.annotate(Count("id")):
        yield Finding(
            public_link(application, "admin:setaside_setasidelog_changelist"),
            {"job": feed, "set_aside": count},
            key=f"feed {feed}",
        )


def filling_disk(application: Application) -> Iterator[Finding]:
    for key, used, free in _disk_usage(application):
        share = used / (used + free)
        level = sum(share >= mark for mark in DISK_LEVELS)
        if level and free < AMPLE_FREE_BYTES:
            facts: dict[str, str | float] = {"percent": round(100 * share), "free_gb": round(free / GB, 1)}
            yield Finding(public_link(application, "data-care"), facts, key=key, level=level)


def _disk_usage(application: Application) -> Iterator[tuple[str, int, int]]:
    """Yields a name, the bytes used and the bytes free."""
    if settings.DATA.postgres.exists():
        usage = shutil.disk_usage(settings.DATA.postgres)
        yield "disk", usage.used, usage.free
    if limit := AlertSettings.of(application).database_limit_gb:
        used = database_bytes()
        yield "database", used, max(limit * GB - used, 0)
