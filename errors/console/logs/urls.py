from django.urls import path
from django.utils.translation import gettext_lazy as _

from errors.base.access.roles import Permission
from errors.base.web.menu import MenuItem, Section
from errors.console.logs import api as endpoints
from errors.console.logs import list_page, log_page

api = [
    path("error-logs", endpoints.Logs.as_view()),
    path("error-logs/export", endpoints.Export.as_view()),
    path("error-logs/facets", endpoints.Facets.as_view()),
    path("error-logs/histogram", endpoints.Histogram.as_view()),
    path("error-logs/<int:log_id>", endpoints.Log.as_view()),
    path("error-logs/<int:log_id>/reveal", endpoints.Reveal.as_view()),
    path("saved-views", endpoints.SavedViews.as_view()),
    path("saved-views/<int:view_id>", endpoints.OneSavedView.as_view()),
]

pages = [
    path("logs/", list_page.log_list, name="logs"),
    path("logs/export/", list_page.log_export, name="log-export"),
    path("logs/views/add/", list_page.view_save, name="view-save"),
    path("logs/views/<int:view_id>/delete/", list_page.view_delete, name="view-delete"),
    path("logs/<int:log_id>/", log_page.log_detail, name="log"),
    path("logs/<int:log_id>/payload/", log_page.log_payload, name="log-payload"),
    path("logs/<int:log_id>/reveal/", log_page.log_reveal, name="log-reveal"),
]

menu = [MenuItem(Section.FAILURES, 0, _("Logs"), "list_alt", "logs", Permission.READ_LOGS)]
