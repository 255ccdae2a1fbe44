"""The admin site. Roles decide who sees what; Django's staff flag and permissions play no part."""

from typing import TYPE_CHECKING, Any, cast

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, URLResolver, include, path
from django.utils.translation import gettext_noop
from unfold.sites import UnfoldAdminSite

if TYPE_CHECKING:
    from django.contrib.auth.models import User

# Unfold ships no translations. Naming its words here puts them in our catalogue.
UNFOLD_WORDS = (gettext_noop("Light"), gettext_noop("Dark"), gettext_noop("System"))


class PortalSite(UnfoldAdminSite):
    def __init__(self, name: str = "admin") -> None:
        super().__init__(name)
        # It would pass by the functions that own deletion, and their audit rows.
        self.disable_action("delete_selected")

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        """Adds `application`, and `can` for checks such as `{% if can.replay %}`."""
        from errors.base.web.scope import viewer

        actor = viewer(request)
        context: dict[str, Any] = super().each_context(request)
        return context | {
            "application": actor.application if actor else None,
            "can": dict.fromkeys(actor.permissions if actor else (), True),
        }

    def _build_app_dict(self, request: HttpRequest, label: str | None = None) -> dict[str, Any]:
        return {}  # The sidebar's sections stand in for Django's list of apps.

    def get_urls(self) -> list[URLPattern | URLResolver]:
        """Each model is where its admin's `url_prefix` says."""
        prefixes = {
            f"{model._meta.app_label}/{model._meta.model_name}/": getattr(model_admin, "url_prefix", "")
            for model, model_admin in self._registry.items()
        }
        return [
            path(prefix, include(each.url_patterns)) if (prefix := prefixes.get(str(each.pattern))) else each
            for each in super().get_urls()
            if getattr(each, "name", "") != "app_list"
        ]

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        from portal.dashboard.pages import dashboard  # The site is built before the models load.

        return cast(HttpResponse, dashboard(request))

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        return cast(HttpResponse, super().login(request, {"single_sign_on": bool(settings.OIDC_ISSUER)}))

    @transaction.atomic
    def password_change(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        from errors.base.access.people import audit_account

        response = cast(HttpResponse, super().password_change(request, extra_context))
        # A refused form is shown again. Only a saved one redirects.
        if isinstance(response, HttpResponseRedirect):
            user = cast("User", request.user)
            audit_account(user.username, "person.change_password", user)
        return response
