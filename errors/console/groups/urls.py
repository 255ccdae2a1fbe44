from django.urls import path
from django.utils.translation import gettext_lazy as _

from errors.base.access.roles import Permission
from errors.base.web.menu import MenuItem, Section
from errors.console.groups import api as endpoints
from errors.console.groups import pages as views

api = [
    path("groups", endpoints.Groups.as_view()),
    path("groups/<int:group_id>", endpoints.Group.as_view()),
    path("groups/<int:group_id>/history", endpoints.GroupHistory.as_view()),
    path("groups/<int:group_id>/notes", endpoints.GroupNotes.as_view()),
]

pages = [
    path("groups/", views.group_list, name="groups"),
    path("groups/change/", views.change_groups, name="groups-change"),
    path("groups/<int:group_id>/", views.group_page, name="group"),
    path("groups/<int:group_id>/notes/", views.add_note, name="group-note"),
]

menu = [MenuItem(Section.FAILURES, 20, _("Groups"), "stacks", "groups", Permission.READ_LOGS)]
