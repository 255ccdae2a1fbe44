"""AES-256-GCM. A sealed value is the key's fingerprint, a nonce, and the ciphertext."""

import base64
import hashlib
import os
from functools import cache

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings

KEY_BYTES = 32
FINGERPRINT_BYTES = 8
NONCE_BYTES = 12

_read_version: tuple[int, int] | None = None


class WrongKeyError(Exception):
    pass


def keys_are_fixed() -> bool:
    """Keys from the environment are. Those in secrets.json are followed as it changes."""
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


def keyring() -> dict[bytes, AESGCM]:
    """The configured keys by fingerprint, the current one first."""
    return _ciphers(configured_keys())


def current_fingerprint() -> bytes:
    return next(iter(keyring()))


@cache
def _ciphers(encoded_keys: tuple[str, ...]) -> dict[bytes, AESGCM]:
    try:
        keys = [base64.b64decode(encoded, validate=True) for encoded in encoded_keys]
    except ValueError:
        keys = []
    if not keys or any(len(key) != KEY_BYTES for key in keys):
        raise WrongKeyError("Each key in ERRATA_ENCRYPTION_KEYS must come from `openssl rand -base64 32`.")
    return {hashlib.sha256(b"errata key " + key).digest()[:FINGERPRINT_BYTES]: AESGCM(key) for key in keys}


def seal(plain: bytes) -> bytes:
    fingerprint, cipher = next(iter(keyring().items()))
    nonce = os.urandom(NONCE_BYTES)
    return fingerprint + nonce + cipher.encrypt(nonce, plain, None)


def unseal(sealed: bytes | memoryview) -> bytes:
    view = memoryview(sealed)
    fingerprint, rest = bytes(view[:FINGERPRINT_BYTES]), view[FINGERPRINT_BYTES:]
    if (cipher := keyring().get(fingerprint)) is None:
        raise WrongKeyError(f"The encryption key with fingerprint {fingerprint.hex()} is not configured.")
    return cipher.decrypt(rest[:NONCE_BYTES], rest[NONCE_BYTES:], None)
