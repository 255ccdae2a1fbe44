"""Turns exceptions into answers: problem details for programs, a page or a message for people."""

import logging
from collections.abc import Iterator
from typing import Any

import msgspec
from django import db
from django.contrib import messages
from django.core import exceptions as django_errors
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import gettext as _
from rest_framework import exceptions as api_errors

from errors.base.core import problems
from errors.base.core.correlation import current_correlation_id
from errors.base.core.problems import Problem
from errors.base.core.text import clean
from errors.base.web.pages import parent_page, referring_page, render_page, sign_in_first

PROBLEM_JSON = "application/problem+json"

logger = logging.getLogger(__name__)


def is_page(request: HttpRequest) -> bool:
    return request.path_info.startswith("/admin")


def as_problem(error: BaseException) -> Problem | None:
    """None for a bug."""
    match error:
        case Problem():
            return error
        case api_errors.ValidationError():
            return problems.Invalid(" ".join(_sentences(error.detail)))
        case django_errors.ValidationError():
            detail = error.message_dict if hasattr(error, "error_dict") else error.messages
            return problems.Invalid(" ".join(_sentences(detail)))
        case api_errors.MethodNotAllowed():
            return problems.MethodNotAllowed(error.detail)
        case Http404():
            return problems.NotFound(_("There is nothing at this address."))
        case db.OperationalError() | db.InterfaceError() | db.InternalError():
            logger.warning("PostgreSQL is not available: %s", error)
            return problems.Unavailable(_("The database is not available. Try again shortly."))
    return None


def _sentences(detail: Any, path: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _sentences(
                inner, path if name in ("non_field_errors", "__all__") else f"{path}.{name}"
            )
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from _sentences(inner, path if isinstance(inner, str) else f"{path}.{index}")
    else:
        yield f"{path.removeprefix('.')}: {detail}" if path else str(detail)


def problem_body(problem: Problem) -> bytes:
    return msgspec.json.encode(problem.document() | {"detail": clean(str(problem), 2000)})


def json_problem(problem: Problem) -> HttpResponse:
    return HttpResponse(problem_body(problem), PROBLEM_JSON, problem.status, headers=problem.headers)


def respond(request: HttpRequest, problem: Problem) -> HttpResponse:
    """A refused action goes back to its page with a message, which forms.js moves to the form."""
    if not is_page(request):
        return json_problem(problem)
    origin = referring_page(request) if request.method == "POST" else None
    context: dict[str, Any] = {
        "problem": problem,
        "correlation_id": current_correlation_id.get(),
        "back": origin or (parent_page(request) if problem.status == 405 else None),
    }
    if problem.status >= 500 or not hasattr(request, "user") or not request.user.is_active:
        # This page needs no database.
        return HttpResponse(render_to_string("web/outage.html", context), status=problem.status)
    if origin and problem.status not in (403, 404, 405):
        messages.error(request, str(problem))
        return redirect(request.headers["Referer"])
    return render_page(
        request, "web/problem.html", title=_("That did not work"), status=problem.status, **context
    )


def api_exception_response(error: Exception, context: dict[str, Any]) -> HttpResponse | None:
    problem = as_problem(error)
    return json_problem(problem) if problem else None


def crash() -> Problem:
    return problems.Crashed(_("Errata failed. Its log has the details under this correlation id."))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return json_problem(problems.Invalid(str(exception) or "The request is malformed."))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return respond(request, problems.Forbidden(_("Your role does not allow this.")))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Signing in changes the token, so this is usually a form that stayed open in another tab."""
    if is_page(request) and not request.user.is_active and request.path != reverse("admin:login"):
        return sign_in_first(request)
    expired = _("This form has expired, so nothing was changed. Go back and send it again.")
    return respond(request, problems.Forbidden(expired))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return respond(request, problems.NotFound(_("There is nothing at this address.")))


def server_error(request: HttpRequest) -> HttpResponse:
    return respond(request, crash())
