"""What happens around every request that reaches Django."""

from collections.abc import Callable
from zoneinfo import ZoneInfo, available_timezones

from django.http import HttpRequest, HttpResponse
from django.urls import set_script_prefix
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from errors.base.core.correlation import adopt_correlation_id
from errors.base.core.problems import Invalid, MethodNotAllowed
from errors.base.web.responses import as_problem, is_page, json_problem, respond
from errors.base.web.scope import enter_application

Handler = Callable[[HttpRequest], HttpResponse]

# Unfold's Alpine evaluates expressions, and its theme is an inline style. No inline script runs.
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def correlation(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        correlation_id = adopt_correlation_id(request.headers.get("X-Correlation-ID", ""))
        response = get_response(request)
        response["X-Correlation-ID"] = correlation_id
        return response

    return middleware


def browser_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        return response

    return middleware


def routing(get_response: Handler) -> Handler:
    """Applies the application prefix to pages, and lets endpoints ignore a trailing slash."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "\x00" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return json_problem(Invalid("The address holds a NUL character."))
        enter_application(request)
        if not is_page(request):
            request.path_info = request.path_info.removesuffix("/") or "/"
        try:
            return get_response(request)
        finally:
            set_script_prefix("/")

    return middleware


def time_zone(get_response: Handler) -> Handler:
    """Shows pages in the zone that the browser has put in a cookie."""
    known = available_timezones()

    def middleware(request: HttpRequest) -> HttpResponse:
        name = request.COOKIES.get("errata_zone") if is_page(request) else None
        with timezone.override(ZoneInfo(name) if name in known else None):
            return get_response(request)

    return middleware


class Problems(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        problem = as_problem(exception)
        return respond(request, problem) if problem else None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """Django's own 405 is an empty page."""
        if response.status_code != 405 or not is_page(request) or "Allow" not in response:
            return response
        explained = respond(
            request, MethodNotAllowed(_("This address belongs to a button, and has no page."))
        )
        explained["Allow"] = response["Allow"]
        add_never_cache_headers(explained)
        return explained
