from django.urls import path
from django.utils.translation import gettext_lazy as _

from errors.base.access.roles import Permission
from errors.base.accounts import api as endpoints
from errors.base.accounts import pages as views
from errors.base.accounts import sso
from errors.base.web.api import Router
from errors.base.web.menu import MenuItem, Section

router = Router()
router.register("keys", endpoints.KeyViewSet)
router.register("audit-log", endpoints.AuditViewSet)

api = [
    *router.urls,
    path("people", endpoints.People.as_view()),
    path("application", endpoints.ApplicationSettings.as_view()),
]

pages = [
    path("people/", views.people_list, name="people"),
    path("people/add/", views.person_add, name="person-add"),
    path("people/<str:username>/roles/", views.person_roles, name="person-roles"),
    path("people/<str:username>/password/", views.person_reset_password, name="person-password"),
    path("application/", views.application_settings, name="application"),
    path("application/add/", views.application_add, name="application-add"),
    path("sso/", sso.start, name="sso-start"),
    path("sso/callback/", sso.callback),
]

menu = [
    MenuItem(Section.SETTINGS, 10, _("Application"), "tune", "application", Permission.MANAGE),
    MenuItem(Section.SETTINGS, 30, _("People"), "group", "people", Permission.MANAGE),
]
