"""Examines an instance without changing it, and goes as far as it can when a part is down."""

from collections.abc import Iterator
from urllib.parse import urlsplit

import redis
from django.conf import settings
from django.core import checks
from django.db import Error, connection

from errors.base.core.failures import OutageError
from errors.reporting.opensearch.client import call
from portal.production import database_checks as database
from portal.production.findings import Finding, first_line
from replay.models.targets import MAX_TIMEOUT_SECONDS
from replay.targets.time_limits import broken_links, lease

LOOPBACK = ("127.0.0.1", "localhost", "::1")
# It has a line of its own.
LEASE_CHECK = "replay.E001"


def examine() -> Iterator[Finding]:
    yield from _settings()
    yield _leases()
    yield _redis()
    if settings.OPENSEARCH_URL:
        yield _opensearch()
    yield from _database()


def examine_only(subject: str) -> Iterator[Finding]:
    """One line of the database's part, or the problem that kept the examination from reaching it."""
    findings = list(_database())
    yield next((finding for finding in findings if finding.subject == subject), findings[-1])


def _database() -> Iterator[Finding]:
    try:
        connection.ensure_connection()
        yield from (database.server(), database.locale(), database.durability())
        yield (schema := database.schema())
        if not schema.fix:
            yield from (database.keys(), database.partitions(), database.targets(), *database.background())
    except Error as error:
        yield Finding(
            "PostgreSQL",
            f"Not available, so the rest was not examined: {first_line(error)}.",
            "Start it, or correct DATABASE_URL or --data-dir.",
        )


def _settings() -> Iterator[Finding]:
    if not settings.SECRETS_FOUND:
        fix = "Pass the --data-dir of `errata up`, or set ERRATA_SECRET_KEY and ERRATA_ENCRYPTION_KEYS."
        yield Finding("settings", f"No secrets in {settings.DATA.path}.", fix)
        return
    tls = settings.PUBLIC_URL.startswith("https://")
    found = [
        Finding("settings", f"{message.id}: {message.msg}", message.hint or "See docs/reference/settings.md.")
        for message in checks.run_checks(include_deployment_checks=tls)
        if message.is_serious(checks.WARNING) and not message.is_silenced() and message.id != LEASE_CHECK
    ]
    if not tls and urlsplit(settings.PUBLIC_URL).hostname not in LOOPBACK:
        fix = "Put a TLS proxy in front, and set ERRATA_PUBLIC_URL to its https:// address."
        found.append(Finding("settings", "Keys and passwords travel unencrypted.", fix))
    # Only `errata up` knows its own port, so a local address is not named.
    yield from found or [Finding("settings", f"Fit for {settings.PUBLIC_URL if tls else 'local use'}.")]


def _leases() -> Finding:
    if broken := broken_links(MAX_TIMEOUT_SECONDS):
        return Finding("leases", " ".join(broken), "Raise that limit, or a live send may be taken for dead.")
    longest = lease(MAX_TIMEOUT_SECONDS).total_seconds()
    return Finding("leases", f"Each time limit outlasts the one before. The longest lease is {longest:g} s.")


def _redis() -> Finding:
    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=5, socket_connect_timeout=5) as client:
            memory = client.info("memory")
    except (redis.RedisError, OSError) as error:
        fix = "Start it, or correct REDIS_URL. Until then logs are stored, but replay and upkeep wait."
        return Finding("Redis", f"Not available: {first_line(error)}.", fix)
    if memory.get("maxmemory") and memory.get("maxmemory_policy") != "noeviction":
        return Finding("Redis", "It may evict Celery's queue.", "Set maxmemory-policy to noeviction.")
    return Finding("Redis", "Answers, and evicts nothing.")


def _opensearch() -> Finding:
    try:
        health = call("GET", "_cluster/health").get("status")
    except OutageError as error:
        fix = (
            "Start it, or correct the ERRATA_OPENSEARCH_* settings. Until then forwarding and erasures wait."
        )
        return Finding("OpenSearch", f"Not available: {error}.", fix)
    fix = "" if health in ("green", "yellow") else "Restore its missing shards."
    return Finding("OpenSearch", f"Answers, and its health is {health}.", fix)
