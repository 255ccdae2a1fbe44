"""Turns a saved request into exactly what goes on the wire."""

from dataclasses import dataclass, field

from yarl import URL

from errors.core.webhooks import signature_headers
from errors.jsontext import is_json
from replay.transport.exceptions import RefusedError
from replay.transport.request import SavedRequest
from replay.transport.signing import webhook_id
from replay.transport.target import HttpTarget
from replay.transport.wire import header_value, is_plain, user_value


@dataclass(frozen=True, slots=True)
class Prepared:
    method: str
    url: URL = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    body: bytes = field(repr=False)


def prepare(target: HttpTarget, request: SavedRequest, *, now: int) -> Prepared:
    """Signed, and with the target's credentials. Raises RefusedError."""
    url = URL(target.url_for(request.method, request.endpoint), encoded=True)
    method = request.method.upper()
    headers = replay_headers(request)
    message_id = webhook_id(
        request.replay_id,
        method=method,
        request_target=url.raw_path_qs,
        user=headers.get("X-Replay-User", ""),
        idempotency_key=headers.get("Idempotency-Key", ""),
    )
    headers |= signature_headers(target.signing_secrets, message_id, request.body, now=now)
    headers |= target.credentials.headers_for(request.user_id, now=now)
    return Prepared(method, url, headers, request.body)


def replay_headers(request: SavedRequest) -> dict[str, str]:
    """The headers that hold no secret of the target's. Raises RefusedError."""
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
