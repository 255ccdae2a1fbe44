"""What replay adds to Standard Webhooks, which signs only an id, a time and the body."""

import base64
import hashlib
import hmac
from collections.abc import Iterable, Mapping

from errors.base.core.webhooks import decode_secret
from replay.transport.exceptions import InvalidSettingError
from replay.transport.wire import wire_bytes


def secret_key(secret: str) -> bytes:
    try:
        return decode_secret(secret)
    except ValueError as error:
        raise InvalidSettingError("signing_secrets", str(error)) from error


def webhook_id(replay_id: str, *, method: str, request_target: str, user: str, idempotency_key: str) -> str:
    """Takes each value exactly as it goes on the wire, so that the receiver can recompute the id."""
    bound = "\n".join((method, request_target, user, idempotency_key))
    return f"{replay_id}_{hashlib.sha256(bound.encode()).hexdigest()}"


def header_signature(
    signing_secrets: Iterable[str], message_id: str, signed: Mapping[str, str], *, now: int
) -> dict[str, str]:
    """`signed` is by lower-case name. An empty list is signed too, so that none can be added on the way."""
    names = sorted(signed)
    lines = b"".join(b"%b:%b\n" % (name.encode(), wire_bytes(signed[name])) for name in names)
    text = f"headers.{message_id}.{now}.".encode() + lines
    digests = (hmac.digest(decode_secret(secret), text, "sha256") for secret in signing_secrets)
    signature = " ".join(f"v1,{base64.b64encode(digest).decode()}" for digest in digests)
    listed = {"X-Replay-Signed-Headers": ";".join(names)} if names else {}
    return listed | {"X-Replay-Headers-Signature": signature}
