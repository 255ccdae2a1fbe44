from django.urls import path
from django.utils.translation import gettext_lazy as _

from errors.base.web.api import Router
from errors.base.web.menu import MenuItem, Section
from errors.ingest.sources import api as endpoints
from errors.ingest.sources import pages as views
from errors.ingest.sources.cards import ACCESS

router = Router()
router.register("imports", endpoints.ImportViewSet)

api = [
    *router.urls,
    path("sources", endpoints.SourcesViewSet.as_view({"get": "retrieve"})),
    path("sources/ignored", endpoints.SourcesViewSet.as_view({"get": "ignored"})),
    path(
        "sql-inbox", endpoints.InboxViewSet.as_view({"get": "retrieve", "post": "open", "delete": "destroy"})
    ),
]

pages = [
    path("sources/", views.source_list, name="sources"),
    path("sources/sql-inbox/", views.inbox_page, name="sql-inbox"),
    path("sources/sql-inbox/close/", views.inbox_close, name="sql-inbox-close"),
]

menu = [MenuItem(Section.SETTINGS, 25, _("Sources"), "input", "sources", ACCESS.view)]
