"""Middleware for Django, under WSGI or ASGI. `settings.ERRATA` holds the arguments of `Errata`."""

import re
import sys
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from asgiref.sync import iscoroutinefunction, markcoroutinefunction, sync_to_async
from django.conf import settings
from django.core.exceptions import BadRequest, PermissionDenied, SuspiciousOperation
from django.core.signals import got_request_exception
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.http.multipartparser import MultiPartParserError

from errata_sdk.asgi import scope_target
from errata_sdk.context import CORRELATION_HEADER, Context, current
from errata_sdk.core import SAVE_SECONDS, Errata
from errata_sdk.django_body import BodyTap
from errata_sdk.report import Request, is_refusal, is_reported, request_target

_ANSWERED_BY_DJANGO = (Http404, PermissionDenied, BadRequest, SuspiciousOperation, MultiPartParserError)
_PARAMETER = re.compile(r"\(\?P<(\w+)>(?:[^()]|\([^()]*\))*\)|<(?:\w+:)?(\w+)>")
_EXCHANGE = "errata.exchange"


class ErrataMiddleware:
    sync_capable = True
    async_capable = True

    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self.get_response = get_response
        self.errata = Errata(**getattr(settings, "ERRATA", {}))
        self._is_async = iscoroutinefunction(get_response)
        if self._is_async:
            markcoroutinefunction(self)
        got_request_exception.connect(_remember_exception)

    def __call__(self, request: HttpRequest) -> Any:
        if self._is_async:
            return self._call_async(request)
        with _Exchange(self.errata, request) as exchange:
            if exchange.claims_replay and (refusal := exchange.admit_replay()):
                return exchange.finish(refusal)
            response = self.get_response(request)
            return exchange.finish(exchange.report(response) if exchange.failed(response) else response)

    async def _call_async(self, request: HttpRequest) -> HttpResponseBase:
        with _Exchange(self.errata, request) as exchange:
            if exchange.claims_replay and (refusal := await sync_to_async(exchange.admit_replay)()):
                return exchange.finish(refusal)
            response = await self.get_response(request)
            if exchange.failed(response):
                response = await sync_to_async(exchange.report)(response)
            return exchange.finish(response)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """Django calls this after `ATOMIC_REQUESTS` has rolled back."""
        exchange: _Exchange = request.META[_EXCHANGE]
        return None if isinstance(error, _ANSWERED_BY_DJANGO) else exchange.fail(error)


class _Exchange:
    def __init__(self, errata: Errata, request: HttpRequest) -> None:
        # Not at load time: uWSGI forks after loading, without the hooks that make a running thread safe.
        errata.start()
        self._errata = errata
        self._request = request
        self._context = Context(request.META.get("HTTP_X_CORRELATION_ID"))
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
        answer = self._errata.fail(request, error, maybe_applied=maybe_applied)
        _wait_for_disk(request)
        return _json_response(*answer)

    def failed(self, response: HttpResponseBase) -> bool:
        return not self._reported and is_reported(response.status_code)

    def report(self, response: HttpResponseBase) -> HttpResponseBase:
        status = response.status_code
        if self.stray_error is None:
            request = self._describe(with_body=not is_refusal(status))
            self._errata.report_response(request, status)
            _wait_for_disk(request)
            return response
        # Once the URL is resolved, the view may have run and committed before the other middleware failed.
        return self.fail(self.stray_error, maybe_applied=self._request.resolver_match is not None)

    def finish(self, response: HttpResponseBase) -> HttpResponseBase:
        response[CORRELATION_HEADER] = self._context.correlation_id
        if not self.claims_replay:
            route = self._route() or _target(self._request).partition("?")[0]
            self._errata.count(self._request.method or "", route)
        return response

    def _route(self) -> str | None:
        match = self._request.resolver_match
        return _template(match.route) if match else None

    def _describe(self, *, with_body: bool = True, with_user: bool = True) -> Request:
        request = self._request
        return Request(
            self._context,
            request.method or "",
            _target(request),
            {name.lower(): value for name, value in request.headers.items()},
            route=self._route(),
            user=_user(request) if with_user else None,
            body=self._body.whole() if with_body else None,
        )


def _remember_exception(request: HttpRequest | None = None, **_: object) -> None:
    """Exceptions in other middleware skip `process_exception`, and Django turns them into a 500 page."""
    if request is not None and (exchange := request.META.get(_EXCHANGE)):
        exchange.stray_error = sys.exception()


def _wait_for_disk(request: Request) -> None:
    if request.saving:
        wait([request.saving], SAVE_SECONDS)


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
    raw = request.META.get("RAW_URI") or request.META.get("REQUEST_URI") or ""
    path = raw.partition("?")[0] if raw.startswith("/") else quote(request.path, safe="/:@!$&'()*+,;=")
    return request_target(path.encode("latin-1"), request.META.get("QUERY_STRING", "").encode("latin-1"))


def _user(request: Any) -> str | None:
    # Loading the user needs the database, which may be what failed.
    with suppress(Exception):
        if request.user.is_authenticated:
            return str(request.user.pk)
    return None
