"""Keeps a process with the wrong key from touching the data."""

from errors.vault.keyring import WrongKeyError, keyring
from errors.vault.models import KeyFingerprint


def verify_keys() -> None:
    """Requires every key that the database has used, and records the current one."""
    configured = [fingerprint.hex() for fingerprint in keyring()]
    if missing := KeyFingerprint.objects.exclude(pk__in=configured).first():
        raise WrongKeyError(
            f"This database was encrypted with another key (fingerprint {missing.pk}). "
            "Restore secrets.json, or add that key to ERRATA_ENCRYPTION_KEYS."
        )
    KeyFingerprint.objects.get_or_create(pk=configured[0])
