"""Standard Webhooks signatures, with an id that also binds what the standard leaves unsigned."""

import base64
import hashlib
import hmac
import secrets
from collections.abc import Iterable

from replay.transport.exceptions import InvalidSettingError

_PREFIX = "whsec_"
_MIN_KEY_BYTES = 24


def generate_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def secret_key(secret: str) -> bytes:
    try:
        key = base64.b64decode(secret.removeprefix(_PREFIX), validate=True)
    except ValueError:
        key = b""
    if not secret.startswith(_PREFIX) or len(key) < _MIN_KEY_BYTES:
        raise InvalidSettingError(
            "signing_secrets", f"A signing secret is {_PREFIX} and {_MIN_KEY_BYTES} or more bytes in base64."
        )
    return key


def webhook_id(replay_id: str, *, method: str, request_target: str, user: str, idempotency_key: str) -> str:
    """Takes each value exactly as it goes on the wire, so that the receiver can recompute the id."""
    bound = "\n".join((method, request_target, user, idempotency_key))
    return f"{replay_id}_{hashlib.sha256(bound.encode()).hexdigest()}"


def signature_headers(
    signing_secrets: Iterable[str], message_id: str, body: bytes, *, now: int
) -> dict[str, str]:
    """One signature per secret, so that a receiver with either the old or the new one accepts."""
    signed = f"{message_id}.{now}.".encode() + body
    digests = (hmac.digest(secret_key(secret), signed, "sha256") for secret in signing_secrets)
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(now),
        "webhook-signature": " ".join(f"v1,{base64.b64encode(digest).decode()}" for digest in digests),
    }
