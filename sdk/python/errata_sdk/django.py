"""Middleware for Django, under WSGI or ASGI. `settings.ERRATA` holds the arguments of `Errata`."""

import re
import sys
from collections.abc import Callable
from concurrent.futures import wait
from functools import lru_cache
from typing import Any

from asgiref.sync import iscoroutinefunction, markcoroutinefunction, sync_to_async
from django.conf import settings
from django.core.signals import got_request_exception
from django.db.transaction import non_atomic_requests
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.http.request import HttpHeaders
from django.views.decorators.csrf import csrf_exempt

from errata_sdk import django_errors, django_writes
from errata_sdk.applied import Check, answer, answer_async
from errata_sdk.asgi import scope_target
from errata_sdk.context import CORRELATION_HEADER, Context, current
from errata_sdk.core import SAVE_SECONDS, Errata, amended
from errata_sdk.digests import is_slow_to_digest
from errata_sdk.django_body import BodyTap
from errata_sdk.django_user import UserFinder
from errata_sdk.exchange import Exchange
from errata_sdk.handled import BODY_HEADERS
from errata_sdk.headers import APPLIED_HEADER
from errata_sdk.report import Request, is_success, quote_path, request_target
from errata_sdk.work import Work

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
        django_errors.watch()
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
            try:
                response = self.get_response(request)
            except Exception as error:
                response = exchange.escaped(error)
            if exchange.failed(response):
                response = exchange.report(response)
            elif exchange.succeeded(response):
                exchange.report_success()
            return exchange.finish(response)

    async def _call_async(self, request: HttpRequest) -> HttpResponseBase:
        with _Exchange(self.errata, self._users, request) as exchange:
            if exchange.claims_replay and (refusal := await sync_to_async(exchange.admit_replay)()):
                return exchange.finish(refusal)
            try:
                response = await self.get_response(request)
            except Exception as error:
                response = exchange.escaped(error)
            if exchange.failed(response):
                response = await sync_to_async(exchange.report)(response)
            elif exchange.succeeded(response):
                if exchange.success_may_block():
                    await sync_to_async(exchange.report_success)()
                else:
                    exchange.report_success()
            if exchange.captured:
                await sync_to_async(exchange.send_captured)()
            return exchange.finish(response)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """Any but a business error takes Django's usual way, where Sentry and OpenTelemetry see it."""
        exchange: _Exchange = request.META[_EXCHANGE]
        return exchange.fail(error) if self.errata.is_business_error(error) else None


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


class _Exchange(Exchange):
    errata: Errata

    def __init__(self, errata: Errata, users: UserFinder, request: HttpRequest) -> None:
        self.errata = errata
        self._request = request
        self._users = users
        self._work = Work(errata.ignored_tables, self._seed)
        self._context = Context(request.META.get("HTTP_X_CORRELATION_ID"), errata.service, self._work)
        self._context.exchange = self
        self._outcome: str | None = None
        self._body = BodyTap(request, errata.max_body_bytes)
        self._reported = False
        self.unhandled: BaseException | None = None
        self.claims_replay = "HTTP_X_REPLAY_ID" in request.META and errata.expects_replay(request.headers)
        request.META[_EXCHANGE] = self

    def __enter__(self) -> "_Exchange":
        self._token = current.set(self._context)
        return self

    def __exit__(self, *_: object) -> None:
        current.reset(self._token)
        self._work.end()
        self._context.exchange = self.noted = self.traceback = self.unhandled = None
        del self._request.META[_EXCHANGE]

    def admit_replay(self) -> HttpResponse | None:
        if refusal := self.errata.admit_replay(self.describe(with_user=False)):
            return _json_response(*refusal)
        # The signature proves the sender, and a replay has no cookies to forge a request with.
        vars(self._request)["_dont_enforce_csrf_checks"] = True
        return None

    def fail(self, error: BaseException, page: HttpResponseBase | None = None) -> HttpResponse:
        self._reported = True
        # Once the URL is resolved, the view may have run and committed before another middleware failed.
        maybe_applied = error is not self.noted and self._request.resolver_match is not None
        request = self.describe()
        status, body = self.errata.fail(request, error, maybe_applied=maybe_applied)
        self._wait_for_disk(request)
        return _in_place_of(page, status, body)

    def escaped(self, error: Exception) -> HttpResponse:
        """Django raises when its 500 page fails, and under `DEBUG_PROPAGATE_EXCEPTIONS`."""
        self.unhandled = self.unhandled or error
        return HttpResponse(status=500)

    def succeeded(self, response: HttpResponseBase) -> bool:
        return not self._reported and is_success(self._request.method or "", response.status_code)

    def success_may_block(self) -> bool:
        encoding = self._request.META.get("HTTP_CONTENT_ENCODING")
        must_load_user = self._needs_user() and not self._users.is_known(self._request)
        return must_load_user or is_slow_to_digest(self._body.size_hint(), encoding)

    def report_success(self) -> None:
        self.errata.report_success(self.describe())

    def failed(self, response: HttpResponseBase) -> bool:
        return not self._reported and response.status_code >= 400

    def report(self, response: Any) -> Any:
        if self.unhandled is not None:
            return self.fail(self.unhandled, response)
        request = self.describe(with_body=False)
        failure = self.errata.examine(request, response.status_code, can_amend=not response.streaming)
        if failure is None:
            return response
        request.body = self._body.whole() if failure.keeps_body else None
        self.errata.report_answer(request, failure)
        self._wait_for_disk(request)
        if not failure.amends_answer:
            return response
        body = amended(request, failure, response.content, response.headers)
        return _in_place_of(response, failure.verdict.status, body)

    def send_captured(self) -> None:
        self.errata.send_captured(self.describe(with_body=False))

    def finish(self, response: HttpResponseBase) -> HttpResponseBase:
        if self.captured:
            self.send_captured()
        response[CORRELATION_HEADER] = self._context.correlation_id
        if self._outcome:
            response[APPLIED_HEADER] = self._outcome
        if not self.claims_replay:
            self.errata.count(self._request.method or "", self.route_or_path())
        return response

    def user_id(self) -> str | None:
        return self.describe(with_body=False).user_id

    def route_or_path(self) -> str:
        return self._route() or _target(self._request).partition("?")[0]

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
        return self.errata.seed(self.describe(with_body=False))

    def describe(self, *, with_body: bool = True, with_user: bool = True) -> Request:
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
    """Django is about to turn the exception into a 500 page."""
    if request is not None and (exchange := request.META.get(_EXCHANGE)):
        exchange.unhandled = sys.exception()


@lru_cache(maxsize=256)
def _header_keys(keys: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each header's key in `META`, and its name. `request.headers` costs more than the rest of a success."""
    return [(key, name.lower()) for key in keys if (name := HttpHeaders.parse_header_name(key))]


def _json_response(status: int, body: bytes) -> HttpResponse:
    return HttpResponse(body, status=status, content_type="application/json")


def _in_place_of(page: Any, status: int, body: bytes) -> HttpResponse:
    """Keeps what other middleware added to the page, such as CORS headers and cookies."""
    if not isinstance(page, HttpResponse):
        return _json_response(status, body)
    for name in BODY_HEADERS:
        del page[name]
    page.status_code, page.content = status, body
    page["Content-Type"], page["Content-Length"] = "application/json", len(body)
    return page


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
