from django.urls import path
from django.utils.translation import gettext_lazy as _

from errors.base.web.api import Router
from errors.base.web.menu import MenuItem, Section
from errors.console.logs import api as endpoints
from errors.console.logs import list_page, log_page
from errors.console.logs.reading import LOGS

router = Router()
router.register("error-logs", endpoints.LogViewSet, basename="errorlog")
router.register("saved-views", endpoints.SavedViewViewSet)

api = router.urls

pages = [
    path("logs/", list_page.log_list, name="logs"),
    path("logs/export/", list_page.log_export, name="log-export"),
    path("logs/views/add/", list_page.view_save, name="view-save"),
    path("logs/views/<int:view_id>/delete/", list_page.view_delete, name="view-delete"),
    path("logs/<int:log_id>/", log_page.log_detail, name="log"),
    path("logs/<int:log_id>/payload/", log_page.log_payload, name="log-payload"),
    path("logs/<int:log_id>/reveal/", log_page.log_reveal, name="log-reveal"),
]

menu = [MenuItem(Section.FAILURES, 0, _("Logs"), "list_alt", "logs", LOGS.view)]
