"""Admin pages are plain views: `@page(permission)` on top, `render_page` at the end."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, cast
from urllib.parse import urlsplit
from uuid import uuid4

from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import Resolver404, get_script_prefix, resolve, reverse
from django.utils.encoding import escape_uri_path
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from errors.base.access.actors import Actor, applications_of
from errors.base.access.roles import Permission
from errors.base.core.problems import Forbidden
from errors.base.web import stash
from errors.base.web.scope import page_prefix, viewer

# A breadcrumb above the page: its title and address.
Parent = tuple[str, str]


class PageRequest(HttpRequest):
    actor: Actor


def page(needs: Permission) -> Callable[[Callable[..., HttpResponseBase]], Callable[..., Any]]:
    """Requires a signed-in person with this permission, and sets `request.actor`."""

    def protect(view: Callable[..., HttpResponseBase]) -> Callable[..., Any]:
        @never_cache
        @wraps(view)
        def protected(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
            if not request.user.is_active:
                return sign_in_first(request)
            actor = viewer(request)
            if actor is None or not actor.permissions:
                return _without_a_role(request)
            actor.require(needs)
            cast(PageRequest, request).actor = actor
            return view(request, **arguments)

        return protected

    return protect


def sign_in_first(request: HttpRequest) -> HttpResponse:
    """After a post, signing in leads back to the form's page, where forms.js restores what was typed."""
    if request.method == "POST":
        return redirect_to_login(referring_page(request) or parent_page(request))
    return redirect_to_login(request.get_full_path())


def referring_page(request: HttpRequest) -> str | None:
    """The path and query of the portal's page that sent the request."""
    referer = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(referer, {request.get_host()}):
        return None
    address = urlsplit(referer)._replace(scheme="", netloc="").geturl()
    return address if url_has_allowed_host_and_scheme(address, None) else None


def parent_page(request: HttpRequest) -> str:
    """The nearest page above the request's address."""
    segments = request.path_info.strip("/").split("/")[:-1]
    while len(segments) > 1:
        path = "/".join(segments) + "/"
        segments.pop()
        with suppress(Resolver404):
            match = resolve(f"/{path}")
            # "-" sets actions apart from a list's rows, and the admin's catch-all route has no name.
            if match.url_name and not any(f"{row}/".startswith("-/") for row in match.kwargs.values()):
                return get_script_prefix() + escape_uri_path(path)
    return reverse("admin:index")


def _without_a_role(request: HttpRequest) -> HttpResponse:
    own = applications_of(request.user)
    if own and request.path == "/admin/":
        return redirect(f"{page_prefix(own[0])}admin/")
    raise Forbidden(_("You have no role in this application. Ask one of its admins for one."))


def render_page(
    request: HttpRequest,
    template: str,
    *,
    title: object,
    parent: Parent | None = None,
    status: int = 200,
    **context: Any,
) -> HttpResponse:
    shared = {"title": title, "parent": parent}
    return render(request, template, admin.site.each_context(request) | shared | context, status=status)


def render_form(
    request: HttpRequest, form: BaseForm, *, submit: str, template: str = "web/form.html", **context: Any
) -> HttpResponse:
    """A page that is one form. Takes `title`, `parent`, and optionally `intro` and `danger`."""
    return render_page(request, template, form=form, submit=submit, **context)


def render_secret(request: PageRequest, *, title: object, secret: str, parent: Parent) -> HttpResponse:
    """Redirects to a page that shows a new key or password, so that reloading makes no second one.

    Only this session can open that page, and only until the stash expires.
    """
    secret_id = uuid4().hex
    shown = {"title": title, "secret": secret, "parent": parent}
    stash.add(request.actor.application, _secret_name(request, secret_id), json.dumps(shown, default=str))
    return redirect(reverse("secret", query={"id": secret_id}))


@page(Permission.VIEW)
def secret_page(request: PageRequest) -> HttpResponse:
    stashed = stash.get(_secret_name(request, request.GET.get("id", "")))
    shown = json.loads(stashed) if stashed else {"title": _("Secret")}
    return render_page(request, "web/secret.html", **shown)


def _secret_name(request: HttpRequest, secret_id: str) -> str:
    return f"secret {request.session.session_key} {secret_id}"
