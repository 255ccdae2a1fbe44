from django.urls import path
from django.utils.translation import gettext_lazy as _

from errors.base.access.roles import Permission
from errors.base.web.menu import MenuItem, Section
from errors.ingest.sources import api as endpoints
from errors.ingest.sources import pages as views

api = [
    path("sources", endpoints.Roads.as_view()),
    path("imports", endpoints.Imports.as_view()),
    path("imports/<int:upload_id>", endpoints.Import.as_view()),
    path("imports/<int:upload_id>/stop", endpoints.ImportStop.as_view()),
    path("sql-inbox", endpoints.SqlInbox.as_view()),
]

pages = [
    path("sources/", views.source_list, name="sources"),
    path("sources/imports/", views.import_list, name="imports"),
    path("sources/imports/<int:upload_id>/stop/", views.import_stop, name="import-stop"),
    path("sources/sql-inbox/", views.inbox_page, name="sql-inbox"),
    path("sources/sql-inbox/close/", views.inbox_close, name="sql-inbox-close"),
]

menu = [MenuItem(Section.SETTINGS, 25, _("Sources"), "input", "sources", Permission.MANAGE)]
