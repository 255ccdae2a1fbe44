"""What replay adds to Standard Webhooks: an id that also binds what the standard leaves unsigned."""

import hashlib

from errors.core.webhooks import decode_secret
from replay.transport.exceptions import InvalidSettingError


def secret_key(secret: str) -> bytes:
    try:
        return decode_secret(secret)
    except ValueError as error:
        raise InvalidSettingError("signing_secrets", str(error)) from error


def webhook_id(replay_id: str, *, method: str, request_target: str, user: str, idempotency_key: str) -> str:
    """Takes each value exactly as it goes on the wire, so that the receiver can recompute the id."""
    bound = "\n".join((method, request_target, user, idempotency_key))
    return f"{replay_id}_{hashlib.sha256(bound.encode()).hexdigest()}"
