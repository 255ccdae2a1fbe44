"""Turns a saved request into exactly what goes on the wire."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from yarl import URL

from errors.base.core.webhooks import signature_headers
from errors.base.jsontext import is_json
from errors.logs.headers import SEED_HEADER, tenant_headers
from replay.transport.exceptions import RefusedError
from replay.transport.headers import check_unmasked, original_headers
from replay.transport.signing import header_signature, webhook_id
from replay.transport.target import HttpTarget
from replay.transport.wire import header_value, is_plain, user_value


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedRequest:
    """One attempt at a logged request. Anything but `replay_id` and `attempt` may be hostile."""

    method: str
    endpoint: str = field(repr=False)
    body: bytes = field(repr=False)
    replay_id: str
    idempotency_key: str
    attempt: int = 1
    user_id: str = ""
    correlation_id: str = ""
    content_type: str = ""
    content_encoding: str = ""
    # All that were logged; `headers.original_headers` chooses from them.
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, slots=True)
class Prepared:
    method: str
    url: URL = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    body: bytes = field(repr=False)


def prepare(target: HttpTarget, request: SavedRequest, *, now: int) -> Prepared:
    """Signed, and with the target's credentials. Raises RefusedError."""
    url = URL(target.url_for(request.method, request.endpoint), encoded=True)
    return signed(target, request, url, sendable_headers(target, request), now=now)


def signed(
    target: HttpTarget, request: SavedRequest, url: URL, headers: dict[str, str], *, now: int
) -> Prepared:
    method = request.method.upper()
    message_id = webhook_id(
        request.replay_id,
        method=method,
        request_target=url.raw_path_qs,
        user=headers.get("X-Replay-User", ""),
        idempotency_key=headers.get("Idempotency-Key", ""),
    )
    headers = headers | target.credentials.headers_for(request.user_id, now=now)
    bound = tenant_headers({"host": target.host} | headers, target.tenant_headers)
    bound |= {name: headers[name] for name in ("host", SEED_HEADER) if name in headers}
    headers |= signature_headers(target.signing_secrets, message_id, request.body, now=now)
    headers |= header_signature(target.signing_secrets, message_id, bound, now=now)
    return Prepared(method, url, headers, request.body)


def sendable_headers(target: HttpTarget, request: SavedRequest) -> dict[str, str]:
    """The portal's and the original's, without signatures and credentials. Raises RefusedError."""
    original = chosen_headers(target, request)
    check_unmasked(original)
    fixed = target.credentials.headers
    for name, value in tenant_headers(fixed, target.tenant_headers).items():
        if original.get(name, value) != value:
            raise RefusedError("other_tenant")
    for name in fixed:
        original.pop(name.lower(), None)
    return replay_headers(request) | original


def chosen_headers(target: HttpTarget, request: SavedRequest) -> dict[str, str]:
    """Raises RefusedError."""
    return original_headers(
        request.headers,
        tenant_names=target.tenant_headers,
        extra_names=target.extra_headers,
        host=target.serves_hosts,
    )


def replay_headers(request: SavedRequest) -> dict[str, str]:
    """Those that every replay has, whatever its target. Raises RefusedError."""
    headers = {
        "Content-Type": request.content_type.strip() or _evident_type(request.body),
        "Content-Encoding": request.content_encoding.strip(),
    }
    # Encoding these would change how the body is read, for example its multipart boundary.
    if not all(map(is_plain, headers.values())):
        raise RefusedError("bad_header")
    headers |= {
        "X-Correlation-ID": header_value(request.correlation_id),
        "X-Replay-Id": request.replay_id,
        "X-Replay-Attempt": str(request.attempt),
        "X-Replay-User": user_value(request.user_id),
        "Idempotency-Key": header_value(request.idempotency_key),
    }
    return {name: value for name, value in headers.items() if value}


def _evident_type(body: bytes) -> str:
    """JSON is often logged as a string to keep its bytes, and frameworks refuse it without a type."""
    return "application/json" if body.lstrip().startswith((b"{", b"[")) and is_json(body) else ""
