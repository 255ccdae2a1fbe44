"""Keeps a process with the wrong key from touching the data."""

from typing import Any

from django.db import OperationalError
from django.db.backends.base.base import BaseDatabaseWrapper

from errors.base.core.problems import Conflict
from errors.base.core.sql import load_sql, run_sql
from errors.base.vault.keyring import WrongKeyError, current_fingerprint, keyring, keys_are_fixed
from errors.base.vault.models import KeyFingerprint

CONNECTION_NAME = "errata key "


class ReplacedKeyError(WrongKeyError, OperationalError):
    """A running process treats this as a database outage: senders get a 503 and keep their logs."""

    def __init__(self, fingerprint: str) -> None:
        super().__init__(
            f"The encryption key {fingerprint} was replaced. Put the new key first, and restart."
        )


def verify_keys() -> None:
    """Requires every key that the database still needs, and records the current one."""
    configured = [fingerprint.hex() for fingerprint in keyring()]
    if missing := KeyFingerprint.objects.filter(retired_at=None).exclude(pk__in=configured).first():
        raise WrongKeyError(
            f"This database was encrypted with another key (fingerprint {missing.pk}). "
            "Restore secrets.json, or add that key to ERRATA_ENCRYPTION_KEYS."
        )
    current, _ = KeyFingerprint.objects.get_or_create(pk=configured[0])
    if current.replaced_at:
        raise ReplacedKeyError(current.pk)


def declare_key(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """Runs on each new connection: first names it after the process's key, then refuses a replaced key.

    A rotation does the reverse: it marks the key, then looks at the names. So either the rotation sees this
    process, or the process is stopped.
    """
    with connection.cursor() as cursor:
        cursor.execute(load_sql(__package__, "declare_key"), {"name": _connection_name()})
        _name, migrated = cursor.fetchone()
    if migrated and keys_are_fixed():
        fingerprint = current_fingerprint().hex()
        if KeyFingerprint.objects.filter(pk=fingerprint, replaced_at__isnull=False).exists():
            connection.close()
            raise ReplacedKeyError(fingerprint)


def require_everyone_on_our_key() -> None:
    names = {"errata": f"{CONNECTION_NAME}%", "ours": _connection_name()}
    if others := [name for (name,) in run_sql(__package__, "other_connections", names)]:
        raise Conflict(
            f"Some processes seal with another key: their connections are named {', '.join(others)}. "
            "Give every process the same ERRATA_ENCRYPTION_KEYS as this command, restart them, and try again."
        )


def _connection_name() -> str:
    return CONNECTION_NAME + (current_fingerprint().hex() if keys_are_fixed() else "from secrets.json")
