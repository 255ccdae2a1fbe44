"""Outgoing HTTP calls: what they carry of the current request, and whether they may have changed anything."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar
from urllib.parse import quote

from errata_sdk.chains import Call
from errata_sdk.context import CORRELATION_HEADER, Context, current
from errata_sdk.digests import body_sha256
from errata_sdk.headers import APPLIED_HEADER, CALLER_HEADER, KEY_HEADER
from errata_sdk.report import READS
from errata_sdk.work import Work

Client = TypeVar("Client")

# Classes of httpx, requests and urllib3 that are raised before a byte of the request is sent.
_NOT_SENT = frozenset(
    {
        "ConnectError",
        "ConnectTimeout",
        "PoolTimeout",
        "UnsupportedProtocol",
        "InvalidSchema",
        "NewConnectionError",
        "SSLCertVerificationError",
    }
)
_ADDED = "_errata_headers"
# requests follows a redirect by calling `send` again. That is part of the first call.
_following: ContextVar[bool] = ContextVar("errata_following", default=False)


def propagate(client: Client, *, read_only: bool = False) -> Client:
    """Makes an httpx `Client` or `AsyncClient`, or a requests `Session`, part of the current request.

    Its calls name the caller and carry the correlation id. A write gets an `Idempotency-Key` if it has none,
    and counts as possibly applied unless it is refused. With `read_only`, no call is taken for a write.
    """
    patched: Any = client
    send = vars(patched).setdefault("_errata_send", patched.send)

    def send_sync(request: Any, **options: Any) -> Any:
        with _calling(patched, request, read_only) as responses:
            token = _following.set(hasattr(patched, "resolve_redirects"))
            try:
                responses.append(send(request, **options))
            finally:
                _following.reset(token)
        return responses[0]

    async def send_async(request: Any, **options: Any) -> Any:
        with _calling(patched, request, read_only) as responses:
            responses.append(await send(request, **options))
        return responses[0]

    patched.send = send_async if inspect.iscoroutinefunction(send) else send_sync
    return client


@contextmanager
def _calling(client: Any, request: Any, read_only: bool) -> Iterator[list[Any]]:
    """Surrounds one `send`, which puts its response in the list."""
    responses: list[Any] = []
    context = None if _following.get() else current.get()
    if context:
        _introduce(request, context)
    work = context and context.work
    if not work or read_only or request.method in READS:
        yield responses
        return

    call = _call_of(request)
    key = None if KEY_HEADER in request.headers else _add(request, KEY_HEADER, work.chain.key_for(call))
    work.committed.add(token := object())
    try:
        yield responses
    except BaseException as error:
        _failed(work, token, call, key, refused=_was_not_sent(client, request, error))
        raise
    answers = [*responses[0].history, responses[0]]
    if not any(200 <= each.status_code < 300 or each.status_code in (302, 303) for each in answers):
        _failed(work, token, call, key, refused=all(map(_is_refusal, answers)))


def _failed(work: Work, token: object, call: Call, key: str | None, *, refused: bool) -> None:
    if refused:
        work.committed.discard(token)
    if key:
        work.chain.failed(call, key)


def _introduce(request: Any, context: Context) -> None:
    # A request object that is sent again must not keep what an earlier call gave it.
    for name, value in vars(request).pop(_ADDED, {}).items():
        if request.headers.get(name) == value:
            del request.headers[name]
    if CORRELATION_HEADER not in request.headers:
        _add(request, CORRELATION_HEADER, context.correlation_id)
    if context.service:
        _add(request, CALLER_HEADER, quote(context.service, safe=""))


def _add(request: Any, name: str, value: str) -> str:
    request.headers[name] = vars(request).setdefault(_ADDED, {})[name] = value
    return value


def _call_of(request: Any) -> Call:
    body = None
    # httpx raises for a streamed body.
    with suppress(RuntimeError):
        body = (request.body or b"") if hasattr(request, "body") else request.content
    if isinstance(body, str):
        body = body.encode(errors="surrogatepass")
    content_type, encoding = (
        str(request.headers.get(name, "")) for name in ("content-type", "content-encoding")
    )
    digest = body_sha256(body, content_type, encoding) if isinstance(body, bytes) else None
    return Call(request.method, str(request.url), digest)


def _is_refusal(response: Any) -> bool:
    # urllib3 may have retried by itself, and only the last answer is here.
    retries = getattr(getattr(response, "raw", None), "retries", None)
    if any(not _is_plain_refusal(earlier.status or 0) for earlier in getattr(retries, "history", ())):
        return False
    if said := response.headers.get(APPLIED_HEADER):
        return bool(said == "lost")
    if response.status_code in (409, 503):
        # With Retry-After, a 409 says that an earlier try is still running, and a 503 that none began.
        return bool((response.status_code == 503) == ("Retry-After" in response.headers))
    return _is_plain_refusal(response.status_code)


def _is_plain_refusal(status: int) -> bool:
    return status in (301, 307, 308) or (400 <= status < 500 and status != 409)


def _was_not_sent(client: Any, request: Any, error: BaseException) -> bool:
    # After a redirect, or a retry inside urllib3, the error tells only of the last try.
    with suppress(RuntimeError):
        if getattr(error, "request", None) not in (None, request):
            return False
    with suppress(AttributeError, ValueError):
        retries = client.get_adapter(request.url).max_retries
        if retries.total != 0 and (not retries.allowed_methods or request.method in retries.allowed_methods):
            return False
    # requests wraps urllib3's MaxRetryError, whose `reason` may wrap the socket's error.
    reason = getattr(error.args[0], "reason", None) if error.args else None
    causes = (error, reason, *getattr(reason, "args", ()))
    return any(cls.__name__ in _NOT_SENT for cause in causes for cls in type(cause).__mro__)
