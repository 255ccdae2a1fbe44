"""The lines of `errata doctor` that need PostgreSQL."""

from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from errors.base.access.models import Application
from errors.base.scheduling.health import background_health
from errors.base.vault.keyring import WrongKeyError, keyring
from errors.base.vault.models import KeyFingerprint
from errors.logs.partitions import partition_days
from portal.production.clients import behind_pooler
from portal.production.findings import Finding
from portal.production.fitness import FIX, ask, server_major, unfitness
from portal.production.restore import is_unfinished
from portal.stack.programs import OLDEST_POSTGRES
from replay.targets.coverage import gaps

# Retention drops a day only once all of it has expired, and may have requests to copy first.
RETENTION_GRACE_DAYS = 2


def server() -> Finding:
    if (major := server_major()) < OLDEST_POSTGRES:
        return Finding("PostgreSQL", f"Version {major}.", f"Upgrade to {OLDEST_POSTGRES} or newer.")
    if ask("SHOW transaction_read_only") == "on":
        return Finding("PostgreSQL", "Read-only, so nothing is stored.", "Point DATABASE_URL at the primary.")
    return Finding("PostgreSQL", f"Version {major}{', through a pooler' if behind_pooler() else ''}.")


def locale() -> Finding:
    if reason := unfitness():
        return Finding("locale", reason, FIX)
    return Finding("locale", "UTF-8, and Russian and English fold their case.")


def durability() -> Finding:
    names = ("fsync", "synchronous_commit", "full_page_writes")
    if off := ", ".join(name for name in names if ask("SELECT current_setting(%s)", name) == "off"):
        observed = f"With {off} off, a crash can lose acknowledged logs and forget sends."
        return Finding("durability", observed, "Switch that on in PostgreSQL's settings.")
    return Finding("durability", f"{', '.join(names)} are on.")


def schema() -> Finding:
    if is_unfinished():
        return Finding("schema", "A restore was interrupted.", "Run the same `errata restore` again.")
    executor = MigrationExecutor(connection)
    if plan := executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return Finding("schema", f"Migrations not applied: {len(plan)}.", "Run `errata migrate`.")
    return Finding("schema", "Every migration is applied.")


def keys() -> Finding:
    fix = "Restore secrets.json, or correct ERRATA_ENCRYPTION_KEYS."
    try:
        held = [fingerprint.hex() for fingerprint in keyring()]
    except WrongKeyError as error:
        return Finding("keys", str(error), fix)
    if missing := ", ".join(KeyFingerprint.objects.exclude(pk__in=held).values_list("pk", flat=True)):
        return Finding("keys", f"The database needs the key with fingerprint {missing}.", fix)
    return Finding("keys", f"Every key that the database needs is here; {held[0]} seals new data.")


def partitions() -> Finding:
    days, today = partition_days(), timezone.now().date()
    fix = "Workers keep partitions up: see the lines on the scheduler and workers."
    if today + timedelta(days=1) not in days:
        return Finding("partitions", "Tomorrow has none yet, so ingest will have to make it.", fix)
    if (today - days[0]).days > settings.RETENTION_DAYS + RETENTION_GRACE_DAYS:
        observed = f"Logs of {days[0]} have outlived the retention of {settings.RETENTION_DAYS} days."
        return Finding("partitions", observed, fix)
    return Finding("partitions", f"{len(days)}, from {days[0]} to {days[-1]}.")


def targets() -> Finding:
    found = [(application, gap) for application in Application.objects.all() for gap in gaps(application)]
    if not found:
        return Finding("targets", "Each service that has a target has one for all its environments.")
    listed = "; ".join(
        f"{application.slug}/{gap.service_name} in {', '.join(each or '(none)' for each in gap.environments)}"
        for application, gap in found
    )
    # Leaving staging out is a choice. A target that takes nothing is a mistake.
    fix = "Set the environments of the targets that take none of their service's logs."
    is_problem = any(gap.is_total for _, gap in found)
    return Finding("targets", f"No target takes the logs of {listed}.", fix if is_problem else "")


def background() -> Iterator[Finding]:
    health = background_health()
    seen_at = health.scheduler_seen_at
    seen = f"Last seen at {seen_at:%Y-%m-%d %H:%M:%S} UTC." if seen_at else "Never seen."
    yield Finding("scheduler", seen, "Start `errata scheduler`." if health.scheduler_stalled else "")
    waited = f"The oldest due job has waited {health.overdue.total_seconds():.0f} s."
    if health.scheduler_stalled:
        yield Finding(
            "workers", "Nothing wakes them, so they cannot be judged.", "Start the scheduler first."
        )
    elif health.worker_stalled:
        yield Finding("workers", waited, "Start `errata worker`, or more of them, with the same REDIS_URL.")
    elif health.failing_jobs:
        failing = f"These jobs failed when they last ran: {', '.join(health.failing_jobs)}."
        yield Finding("workers", failing, "The worker's log has the cause.")
    else:
        yield Finding("workers", waited)
