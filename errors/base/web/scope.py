"""Which application a page belongs to.

`/admin/` is the default application and `/apps/SLUG/admin/` any other. The prefix becomes Django's script
prefix, so every reversed link stays inside the application and two tabs never mix theirs up.
"""

import re

from django.conf import settings
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.urls import get_script_prefix, reverse, set_script_prefix

from errors.base.access.actors import Actor, person_actor
from errors.base.access.models import Application

_PREFIX = re.compile(r"/apps/([-\w]+)(?=/admin(/|$))", re.ASCII)


def enter_application(request: HttpRequest) -> None:
    prefix = _PREFIX.match(request.path_info)
    request.META["errata.application"] = prefix[1] if prefix else Application.DEFAULT
    set_script_prefix(prefix[0] if prefix else "/")
    if prefix:
        request.path_info = request.path_info[prefix.end() :]


def viewer(request: HttpRequest) -> Actor | None:
    """The signed-in person, in the application that the URL names."""
    if "errata.viewer" not in request.META:
        actor = None
        if isinstance(request.user, User):
            application = Application.objects.filter(slug=request.META["errata.application"]).first()
            actor = person_actor(request.user, application) if application else None
        request.META["errata.viewer"] = actor
    found: Actor | None = request.META["errata.viewer"]
    return found


def page_prefix(application: Application) -> str:
    return "/" if application.slug == Application.DEFAULT else f"/apps/{application.slug}/"


def public_link(application: Application, url_name: str, *arguments: object) -> str:
    """A page's full address, for messages and API answers."""
    path = reverse(url_name, args=arguments).removeprefix(get_script_prefix())
    return f"{settings.PUBLIC_URL}{page_prefix(application)}{path}"
