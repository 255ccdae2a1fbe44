"""Middleware for Django, under WSGI or ASGI. `settings.ERRATA` holds the arguments of `Errata`."""

import re
import sys
from collections.abc import Callable
from concurrent.futures import wait
from functools import lru_cache
from typing import Any

from asgiref.sync import iscoroutinefunction, markcoroutinefunction, sync_to_async
from django.conf import settings
from django.core.exceptions import BadRequest, PermissionDenied, SuspiciousOperation
from django.core.signals import got_request_exception
from django.db.transaction import non_atomic_requests
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.http.multipartparser import MultiPartParserError
from django.http.request import HttpHeaders
from django.views.decorators.csrf import csrf_exempt

from errata_sdk import django_writes
from errata_sdk.applied import Check, answer, answer_async
from errata_sdk.asgi import scope_target
from errata_sdk.context import CORRELATION_HEADER, Context, current
from errata_sdk.core import SAVE_SECONDS, Errata, unreported_outcome
from errata_sdk.digests import is_slow_to_digest
from errata_sdk.django_body import BodyTap
from errata_sdk.django_user import UserFinder
from errata_sdk.headers import APPLIED_HEADER
from errata_sdk.report import Request, is_refusal, is_reported, is_success, quote_path, request_target
from errata_sdk.work import Work

_ANSWERED_BY_DJANGO = (Http404, PermissionDenied, BadRequest, SuspiciousOperation, MultiPartParserError)
_PARAMETER = re.compile(r"\(\?P<(\w+)>(?:[^()]|\([^()]*\))*\)|<(?:\w+:)?(\w+)>")
_EXCHANGE = "errata.exchange"


class ErrataMiddleware:
    sync_capable = True
    async_capable = True

    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self.get_response = get_response
        self.errata = Errata(**getattr(settings, "ERRATA", {}))
        self.errata.ignored_tables |= django_writes.bookkeeping_tables()
        self._users = UserFinder()
        self._is_async = iscoroutinefunction(get_response)
        if self._is_async:
            markcoroutinefunction(self)
        got_request_exception.connect(_remember_exception)
        django_writes.watch()
        # uWSGI forks after loading, without the hooks that make a running thread safe.
        if "uwsgi" not in sys.modules:
            self.errata.start()

    def __call__(self, request: HttpRequest) -> Any:
        if self._is_async:
            return self._call_async(request)
        with _Exchange(self.errata, self._users, request) as exchange:
            if exchange.claims_replay and (refusal := exchange.admit_replay()):
                return exchange.finish(refusal)
            response = self.get_response(request)
            if exchange.failed(response):
                response = exchange.report(response)
            elif exchange.succeeded(response):
                exchange.report_success()
            return exchange.finish(response)

    async def _call_async(self, request: HttpRequest) -> HttpResponseBase:
        with _Exchange(self.errata, self._users, request) as exchange:
            if exchange.claims_replay and (refusal := await sync_to_async(exchange.admit_replay)()):
                return exchange.finish(refusal)
            response = await self.get_response(request)
            if exchange.failed(response):
                response = await sync_to_async(exchange.report)(response)
            elif exchange.succeeded(response):
                if exchange.success_may_block():
                    await sync_to_async(exchange.report_success)()
                else:
                    exchange.report_success()
            return exchange.finish(response)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """Django calls this after `ATOMIC_REQUESTS` has rolled back."""
        exchange: _Exchange = request.META[_EXCHANGE]
        return None if isinstance(error, _ANSWERED_BY_DJANGO) else exchange.fail(error)


def applied_view(check: Check) -> Callable[[HttpRequest], Any]:
    """A view that answers the portal's signed "was this applied?". `check` may be `async`."""

    def view(request: HttpRequest) -> HttpResponse:
        return _json_response(*answer(request.body, check))

    async def async_view(request: HttpRequest) -> HttpResponse:
        return _json_response(*await answer_async(request.body, check))

    chosen: Any = async_view if iscoroutinefunction(check) else view
    # One operation's failed query must not spoil a transaction that the others share.
    for alias in settings.DATABASES:
        chosen = non_atomic_requests(alias)(chosen)
    exempt: Callable[[HttpRequest], Any] = csrf_exempt(chosen)
    return exempt


class _Exchange:
    def __init__(self, errata: Errata, users: UserFinder, request: HttpRequest) -> None:
        self._errata = errata
        self._request = request
        self._users = users
        self._work = Work(errata.ignored_tables, self._seed)
        self._context = Context(request.META.get("HTTP_X_CORRELATION_ID"), errata.service, self._work)
        self._outcome: str | None = None
        self._body = BodyTap(request, errata.max_body_bytes)
        self._reported = False
        self.stray_error: BaseException | None = None
        self.claims_replay = "HTTP_X_REPLAY_ID" in request.META and errata.expects_replay(request.headers)
        request.META[_EXCHANGE] = self

    def __enter__(self) -> "_Exchange":
        self._token = current.set(self._context)
        return self

    def __exit__(self, *_: object) -> None:
        current.reset(self._token)
        self._work.end()
        del self._request.META[_EXCHANGE]

    def admit_replay(self) -> HttpResponse | None:
        if refusal := self._errata.admit_replay(self._describe(with_user=False)):
            return _json_response(*refusal)
        # The signature proves the sender, and a replay has no cookies to forge a request with.
        vars(self._request)["_dont_enforce_csrf_checks"] = True
        return None

    def fail(self, error: BaseException, *, maybe_applied: bool = False) -> HttpResponse:
        self._reported = True
        request = self._describe()
        status, body = self._errata.fail(request, error, maybe_applied=maybe_applied)
        self._wait_for_disk(request)
        return _json_response(status, body)

    def succeeded(self, response: HttpResponseBase) -> bool:
        return not self._reported and is_success(self._request.method or "", response.status_code)

    def success_may_block(self) -> bool:
        encoding = self._request.META.get("HTTP_CONTENT_ENCODING")
        must_load_user = self._needs_user() and not self._users.is_known(self._request)
        return must_load_user or is_slow_to_digest(self._body.size_hint(), encoding)

    def report_success(self) -> None:
        self._errata.report_success(self._describe())

    def failed(self, response: HttpResponseBase) -> bool:
        return not self._reported and is_reported(response.status_code)

    def report(self, response: HttpResponseBase) -> HttpResponseBase:
        status = response.status_code
        if self.stray_error is None:
            request = self._describe(with_body=not is_refusal(status))
            self._errata.report_response(request, status)
            self._wait_for_disk(request)
            return response
        # Once the URL is resolved, the view may have run and committed before the other middleware failed.
        return self.fail(self.stray_error, maybe_applied=self._request.resolver_match is not None)

    def finish(self, response: HttpResponseBase) -> HttpResponseBase:
        response[CORRELATION_HEADER] = self._context.correlation_id
        if outcome := self._outcome or unreported_outcome(self._context, response.status_code):
            response[APPLIED_HEADER] = outcome
        if not self.claims_replay:
            route = self._route() or _target(self._request).partition("?")[0]
            self._errata.count(self._request.method or "", route)
        return response

    def _route(self) -> str | None:
        match = self._request.resolver_match
        return _template(match.route) if match else None

    def _wait_for_disk(self, request: Request) -> None:
        self._outcome = request.outcome
        if request.saving:
            wait([request.saving], SAVE_SECONDS)

    def _needs_user(self) -> bool:
        return not (self._context.user or self._context.replay)

    def _seed(self) -> str:
        return self._errata.seed(self._describe(with_body=False))

    def _describe(self, *, with_body: bool = True, with_user: bool = True) -> Request:
        request, meta = self._request, self._request.META
        return Request(
            self._context,
            request.method or "",
            _target(request),
            {name: meta[key] for key, name in _header_keys(tuple(meta))},
            route=self._route(),
            user=self._users.find(request) if with_user and self._needs_user() else None,
            body=self._body.whole() if with_body else None,
        )


def _remember_exception(request: HttpRequest | None = None, **_: object) -> None:
    """Exceptions in other middleware skip `process_exception`, and Django turns them into a 500 page."""
    if request is not None and (exchange := request.META.get(_EXCHANGE)):
        exchange.stray_error = sys.exception()


@lru_cache(maxsize=256)
def _header_keys(keys: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each header's key in `META`, and its name. `request.headers` costs more than the rest of a success."""
    return [(key, name.lower()) for key in keys if (name := HttpHeaders.parse_header_name(key))]


def _json_response(status: int, body: bytes) -> HttpResponse:
    return HttpResponse(body, status=status, content_type="application/json")


@lru_cache(maxsize=2048)
def _template(route: str) -> str:
    """`items/<int:pk>` and `^items/(?P<pk>[^/.]+)$` both become `/items/{pk}`."""
    named = _PARAMETER.sub(lambda match: f"{{{match[1] or match[2]}}}", route)
    return "/" + re.sub(r"\\Z|[\\^$?]", "", named)


def _target(request: Any) -> str:
    if hasattr(request, "scope"):
        return scope_target(request.scope)
    # WSGI has no standard name for the undecoded path.
    meta = request.META
    raw = meta.get("RAW_URI") or meta.get("REQUEST_URI") or ""
    path = raw.partition("?")[0] if raw.startswith("/") else quote_path(request.path, "/:@!$&'()*+,;=")
    query = meta.get("QUERY_STRING")
    return request_target((f"{path}?{query}" if query else path).encode("latin-1"))
