"""Standard Webhooks signatures."""

import base64
import hmac
import secrets
from collections.abc import Iterable

_PREFIX = "whsec_"
_MIN_KEY_BYTES = 24


def generate_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def decode_secret(secret: str) -> bytes:
    """Raises ValueError, whose message does not quote the secret."""
    try:
        key = base64.b64decode(secret.removeprefix(_PREFIX), validate=True)
    except ValueError:
        key = b""
    if not secret.startswith(_PREFIX) or len(key) < _MIN_KEY_BYTES:
        raise ValueError(f"A signing secret is {_PREFIX} and {_MIN_KEY_BYTES} or more bytes in base64.")
    return key


def signature_headers(
    signing_secrets: Iterable[str], message_id: str, body: bytes, *, now: int
) -> dict[str, str]:
    """One signature per secret, so that a receiver with either the old or the new one accepts."""
    signed = f"{message_id}.{now}.".encode() + body
    digests = (hmac.digest(decode_secret(secret), signed, "sha256") for secret in signing_secrets)
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(now),
        "webhook-signature": " ".join(f"v1,{base64.b64encode(digest).decode()}" for digest in digests),
    }
