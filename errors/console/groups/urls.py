from django.urls import path
from django.utils.translation import gettext_lazy as _

from errors.base.web.api import Router
from errors.base.web.menu import MenuItem, Section
from errors.console.groups import api as endpoints
from errors.console.groups import pages as views
from errors.console.groups.models import Triage

router = Router()
router.register("groups", endpoints.GroupViewSet)
router.register("ignore-rules", endpoints.IgnoreRuleViewSet)

api = router.urls

pages = [
    path("groups/", views.group_list, name="groups"),
    path("groups/change/", views.change_groups, name="groups-change"),
    path("groups/<int:group_id>/", views.group_page, name="group"),
    path("groups/<int:group_id>/notes/", views.add_note, name="group-note"),
    path("groups/<int:group_id>/unmerge/", views.unmerge_groups, name="group-unmerge"),
]

menu = [MenuItem(Section.FAILURES, 20, _("Groups"), "stacks", "groups", Triage.access.view)]
