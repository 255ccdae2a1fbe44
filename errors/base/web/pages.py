"""Admin pages are plain views: `@page(permission)` on top, `render_page` at the end."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from errors.base.access.actors import Actor, applications_of
from errors.base.access.roles import Permission
from errors.base.core.problems import Forbidden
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
                return redirect_to_login(request.get_full_path())
            actor = viewer(request)
            if actor is None or not actor.permissions:
                return _without_a_role(request)
            actor.require(needs)
            cast(PageRequest, request).actor = actor
            return view(request, **arguments)

        return protected

    return protect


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


def render_secret(request: HttpRequest, *, title: object, secret: str, parent: Parent) -> HttpResponse:
    """Shows a new key or password once. It never passes through the session."""
    return render_page(request, "web/secret.html", title=title, secret=secret, parent=parent)
