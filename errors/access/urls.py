from django.urls import path
from django.utils.translation import gettext_lazy as _

from errors.access import api as endpoints
from errors.access import pages as views
from errors.access import sso
from errors.access.roles import Permission
from errors.web.menu import MenuItem, Section

api = [
    path("keys", endpoints.Keys.as_view()),
    path("keys/<int:key_id>/revoke", endpoints.KeyRevocation.as_view()),
    path("people", endpoints.People.as_view()),
    path("application", endpoints.ApplicationSettings.as_view()),
    path("audit-log", endpoints.AuditLog.as_view()),
]

pages = [
    path("keys/", views.key_list, name="keys"),
    path("keys/add/", views.key_add, name="key-add"),
    path("keys/<int:key_id>/revoke/", views.key_revoke, name="key-revoke"),
    path("people/", views.people_list, name="people"),
    path("people/add/", views.person_add, name="person-add"),
    path("people/<str:username>/roles/", views.person_roles, name="person-roles"),
    path("people/<str:username>/password/", views.person_reset_password, name="person-password"),
    path("application/", views.application_settings, name="application"),
    path("application/add/", views.application_add, name="application-add"),
    path("audit/", views.audit_list, name="audit"),
    path("sso/", sso.start, name="sso-start"),
    path("sso/callback/", sso.callback),
]

menu = [
    MenuItem(Section.SETTINGS, 10, _("Application"), "tune", "application", Permission.MANAGE),
    MenuItem(Section.SETTINGS, 20, _("Keys"), "key", "keys", Permission.MANAGE),
    MenuItem(Section.SETTINGS, 30, _("People"), "group", "people", Permission.MANAGE),
    MenuItem(Section.SETTINGS, 80, _("Audit log"), "history", "audit", Permission.MANAGE),
]
