"""Every address, and the sidebar's entries for pages that are not a model's."""

from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path
from django.utils.translation import gettext_lazy as _
from django.views.generic import RedirectView
from django.views.i18n import set_language
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from errors.base.access.roles import Permission
from errors.base.accounts import urls as accounts
from errors.base.web.fast import fast_routes
from errors.base.web.menu import MenuItem, Section
from errors.base.web.pages import secret_page
from errors.console.groups import urls as groups
from errors.console.logs import urls as logs
from errors.console.logs.api import LogViewSet
from errors.console.timeline import urls as timeline
from errors.ingest import urls as ingest
from errors.ingest.sources import urls as sources
from errors.ingest.sources.otlp.views import otlp_path
from errors.ingest.sources.sentry.views import EnvelopeView, StoreView
from errors.logs.setaside import urls as set_aside
from errors.mobile import urls as mobile
from errors.mobile.sentry import PUBLIC_EVENT
from errors.privacy import urls as privacy
from errors.registry import urls as registry
from errors.reporting.alerts import urls as alerts
from errors.reporting.metrics import urls as metrics
from errors.reporting.prometheus.scraping import ScrapeViewSet
from portal import health
from portal.config import urls as config
from portal.dashboard import urls as dashboard
from portal.incidents import urls as incidents
from replay import urls as replay
from replay.successes import urls as successes

MENU = [
    MenuItem(Section.HOME, 0, _("Dashboard"), "space_dashboard", "admin:index", Permission.VIEW),
    MenuItem(Section.SETTINGS, 90, _("API reference"), "api", "api-docs", Permission.VIEW),
    *registry.menu,
    *logs.menu,
    *groups.menu,
    *mobile.menu,
    *sources.menu,
    *privacy.menu,
]

API = [
    *dashboard.api,
    *incidents.api,
    *accounts.api,
    *config.api,
    *registry.api,
    *set_aside.api,
    ingest.error_logs(listing=LogViewSet.as_view({"get": "list"})),
    *ingest.api,
    *logs.api,
    *groups.api,
    *mobile.api,
    *timeline.api,
    *sources.api,
    *metrics.api,
    *alerts.api,
    *privacy.api,
    *replay.api,
    *successes.api,
]
PAGES = [
    *dashboard.pages,
    *accounts.pages,
    *registry.pages,
    *logs.pages,
    *groups.pages,
    *mobile.pages,
    *timeline.pages,
    *sources.pages,
    *privacy.pages,
    *incidents.pages,
    *replay.pages,
]

urlpatterns: list[URLPattern | URLResolver] = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("healthz", health.Alive.as_view()),
    path("readyz", health.Ready.as_view()),
    path("api/v1/schema", SpectacularJSONAPIView.as_view(), name="api-schema"),
    path(
        "api/v1/docs",
        SpectacularSwaggerSplitView.as_view(http_method_names=["get", "head"], url_name="api-schema"),
        name="api-docs",
    ),
    path("api/v1/", include(API)),
    path(
        "api/<int:project_number>/envelope",
        EnvelopeView.as_view({"post": "create"}, public_kind=PUBLIC_EVENT),
        name="sentry-envelope",
    ),
    path(
        "api/<int:project_number>/store",
        StoreView.as_view({"post": "create"}, public_kind=PUBLIC_EVENT),
        name="sentry-store",
    ),
    otlp_path("logs"),
    otlp_path("traces"),
    path("admin/language/", set_language, name="set_language"),
    path("admin/secret/", secret_page, name="secret"),
    path("admin/", include(PAGES)),
    path("admin/", admin.site.urls),
    path("metrics", ScrapeViewSet.as_view({"get": "retrieve"}), name="prometheus"),
]
# What the ASGI front answers ahead of Django.
FAST = list(fast_routes(urlpatterns))

handler400 = "errors.base.web.responses.bad_request"
handler403 = "errors.base.web.responses.forbidden"
handler404 = "errors.base.web.responses.not_found"
handler500 = "errors.base.web.responses.server_error"
