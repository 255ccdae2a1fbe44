"""Checks that a request is a replay signed by the portal."""

import base64
import hashlib
import hmac
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote

TOLERANCE_SECONDS = 300


class InvalidReplayError(Exception):
    """The request claims to be a signed replay and is not one."""


@dataclass(frozen=True)
class Replay:
    id: str
    user: str | None


def signing_keys(secret: str) -> list[bytes]:
    """Decodes one `whsec_` secret, or several separated by spaces."""
    try:
        keys = [base64.b64decode(part.removeprefix("whsec_"), validate=True) for part in secret.split()]
    except ValueError:
        keys = []
    if not keys or not all(keys):
        raise ValueError("The replay secret must be the target's signing secret: whsec_ and base64 text.")
    return keys


def claims_replay(headers: Mapping[str, str]) -> bool:
    """Partners' Standard Webhooks are signed too, but have no replay id. Names are lower case."""
    return "x-replay-id" in headers and "webhook-signature" in headers


def verify_replay(
    *, method: str, target: str, headers: Mapping[str, str], body: bytes, secret: str
) -> Replay | None:
    """Returns the replay, or None for an unsigned request, whatever replay headers it has.

    `target` is the path and query as they were on the wire. A signature that is wrong or
    stale raises InvalidReplayError.
    """
    headers = {name.lower(): value for name, value in headers.items()}
    if not claims_replay(headers):
        return None

    timestamp = headers.get("webhook-timestamp", "")
    if not re.fullmatch(r"[0-9]{1,12}", timestamp) or abs(time.time() - int(timestamp)) > TOLERANCE_SECONDS:
        raise InvalidReplayError("The replay's timestamp is missing or over five minutes from this clock.")

    # The signature covers only id, time and body, so the id is rebuilt from the rest of the request.
    replay_id, user = headers["x-replay-id"], headers.get("x-replay-user", "")
    bound = "\n".join((method, target, user, headers.get("idempotency-key", "")))
    message_id = f"{replay_id}_{hashlib.sha256(_wire(bound)).hexdigest()}"
    if headers.get("webhook-id") != message_id:
        raise InvalidReplayError("The replay was signed for another method, path, user or idempotency key.")

    signed = _wire(f"{message_id}.{timestamp}.") + body
    expected = [b"v1," + base64.b64encode(hmac.digest(key, signed, "sha256")) for key in signing_keys(secret)]
    offered = _wire(headers["webhook-signature"]).split()
    if not any(hmac.compare_digest(ours, theirs) for ours in expected for theirs in offered):
        raise InvalidReplayError("The replay's signature does not match this service's replay secret.")
    return Replay(id=replay_id, user=unquote(user) or None)


def _wire(text: str) -> bytes:
    # Servers hand header bytes over as Latin-1.
    return text.encode("latin-1", "backslashreplace")
