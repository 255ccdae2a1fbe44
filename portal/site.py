"""The admin site. Roles decide who sees what; Django's staff flag and permissions play no part."""

from typing import TYPE_CHECKING, Any, cast

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.utils.translation import gettext_noop
from unfold.sites import UnfoldAdminSite

if TYPE_CHECKING:
    from django.contrib.auth.models import User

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

    @transaction.atomic
    def password_change(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        from errors.access.people import audit_account

        response = cast(HttpResponse, super().password_change(request, extra_context))
        # A refused form is shown again. Only a saved one redirects.
        if isinstance(response, HttpResponseRedirect):
            user = cast("User", request.user)
            audit_account(user.username, "person.change_password", user)
        return response

    def app_index(self, request: HttpRequest, app_label: str, **_: Any) -> HttpResponse:
        return redirect("admin:index")
