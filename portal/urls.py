"""Mounts what each package's `urls` module offers: `api`, `pages`, `root` and `documented`."""

from django.contrib import admin
from django.urls import include, path
from django.utils.translation import gettext_lazy as _
from django.views.generic import RedirectView
from django.views.i18n import set_language
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from errors.access.roles import Permission
from errors.core.contributions import contributed_items
from errors.web.menu import MenuItem, Section
from portal import health

menu = [
    MenuItem(Section.HOME, 0, _("Dashboard"), "space_dashboard", "admin:index", Permission.VIEW),
    MenuItem(Section.SETTINGS, 90, _("API reference"), "api", "api-docs", Permission.VIEW),
]

MENU = contributed_items("urls", "menu")

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("healthz", health.Alive.as_view()),
    path("readyz", health.Ready.as_view()),
    path("api/v1/schema", SpectacularJSONAPIView.as_view(), name="api-schema"),
    path("api/v1/docs", SpectacularSwaggerSplitView.as_view(url_name="api-schema"), name="api-docs"),
    path("api/v1/", include(contributed_items("urls", "api"))),
    path("admin/language/", set_language, name="set_language"),
    path("admin/", include(contributed_items("urls", "pages"))),
    path("admin/", admin.site.urls),
    *contributed_items("urls", "root"),
    *contributed_items("urls", "documented"),
]

handler400 = "errors.web.responses.bad_request"
handler403 = "errors.web.responses.forbidden"
handler404 = "errors.web.responses.not_found"
handler500 = "errors.web.responses.server_error"
