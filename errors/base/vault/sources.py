"""Where the keys come from: the environment, fixed at start, or secrets.json, followed as it changes."""

import os

from django.conf import settings

_read_version: tuple[int, int] | None = None


def keys_are_fixed() -> bool:
    return bool(os.environ.get("ERRATA_ENCRYPTION_KEYS", "").strip())


def configured_keys() -> tuple[str, ...]:
    """Looks at the file on every call, so that all processes change keys in the same instant."""
    global _read_version
    if not keys_are_fixed():
        try:
            status = settings.DATA.secrets_file.stat()
        except OSError:
            return tuple(settings.ENCRYPTION_KEYS)
        if (version := (status.st_ino, status.st_mtime_ns)) != _read_version:
            settings.ENCRYPTION_KEYS = settings.DATA.secret("encryption_keys").split()
            _read_version = version
    return tuple(settings.ENCRYPTION_KEYS)
