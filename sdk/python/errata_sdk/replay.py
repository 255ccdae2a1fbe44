"""Checks that a request is a replay signed by the portal."""

import base64
import hashlib
import hmac
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from errata_sdk.headers import SEED_HEADER, lower_case, tenant_names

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
    *,
    method: str,
    target: str,
    headers: Mapping[str, str],
    body: bytes,
    secret: str,
    tenant_headers: Iterable[str] | None = (),
) -> Replay | None:
    """Returns the replay, or None for an unsigned request, whatever replay headers it has.

    `target` is the path and query as they were on the wire. A signature that is wrong or
    stale raises InvalidReplayError, and so does a tenant header that is not signed. `tenant_headers` is
    the application's list: empty for the default rule, None for a portal that signs no headers.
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

    keys, stamp = signing_keys(secret), f"{message_id}.{timestamp}."
    if not _is_signed(_wire(stamp) + body, headers["webhook-signature"], keys):
        raise InvalidReplayError("The replay's signature does not match this service's replay secret.")
    signed_names = _signed_headers(headers, stamp, keys)
    if tenant_headers is not None:
        for name in (*tenant_names(tuple(headers), lower_case(tenant_headers)), SEED_HEADER):
            if headers.get(name) and name not in signed_names:
                raise InvalidReplayError(f"The replay's header {name} is not signed.")
    return Replay(id=replay_id, user=unquote(user) or None)


def _signed_headers(headers: Mapping[str, str], stamp: str, keys: list[bytes]) -> list[str]:
    names = [name for name in headers.get("x-replay-signed-headers", "").split(";") if name]
    signature = headers.get("x-replay-headers-signature")
    if names or signature is not None:
        lines = "".join(f"{name}:{headers.get(name, '')}\n" for name in names)
        if not _is_signed(_wire(f"headers.{stamp}{lines}"), signature or "", keys):
            raise InvalidReplayError("The replay's headers do not match X-Replay-Headers-Signature.")
    return names


def _is_signed(content: bytes, signatures: str, keys: list[bytes]) -> bool:
    expected = [b"v1," + base64.b64encode(hmac.digest(key, content, "sha256")) for key in keys]
    return any(hmac.compare_digest(ours, theirs) for ours in expected for theirs in _wire(signatures).split())


def _wire(text: str) -> bytes:
    # Servers hand header bytes over as Latin-1.
    return text.encode("latin-1", "backslashreplace")
