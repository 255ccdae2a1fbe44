"""The admin site. Roles decide who sees what; Django's staff flag and permissions play no part."""

from typing import Any, cast

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_noop
from unfold.sites import UnfoldAdminSite

# Unfold ships no translations. Naming its words here puts them in our catalogue.
UNFOLD_WORDS = (gettext_noop("Light"), gettext_noop("Dark"), gettext_noop("System"))


class PortalSite(UnfoldAdminSite):
    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        from portal.dashboard.pages import dashboard  # The site is built before the models load.

        return cast(HttpResponse, dashboard(request))

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        return cast(HttpResponse, super().login(request, {"single_sign_on": bool(settings.OIDC_ISSUER)}))

    def app_index(self, request: HttpRequest, app_label: str, **_: Any) -> HttpResponse:
        return redirect("admin:index")
