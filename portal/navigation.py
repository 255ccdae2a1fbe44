"""The sidebar, of the custom pages and every registered model, and the application switcher above it."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse

from errors.base.access.actors import applications_of
from errors.base.web.menu import Section
from errors.base.web.modeladmin import ApplicationAdmin
from errors.base.web.scope import page_prefix, viewer
from portal.urls import MENU


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    actor = viewer(request)
    admins = [each for each in admin.site._registry.values() if isinstance(each, ApplicationAdmin)]
    listed = [*MENU, *(each.menu_item for each in admins if each.in_menu)]
    items = sorted(listed, key=lambda item: item.order)
    links = {item: reverse(item.url_name) for item in items if actor and actor.can(item.needs)}
    # Every address starts with the dashboard's.
    above = {link for link in links.values() if request.path.startswith(link)} - {reverse("admin:index")}
    current = max(above, key=len, default=request.path)
    return [
        {
            "title": section.label,
            "items": [
                {"title": item.title, "icon": item.icon, "link": link, "active": link == current}
                for item, link in links.items()
                if item.section == section
            ],
        }
        for section in Section
    ]


def applications(request: HttpRequest) -> list[dict[str, str]]:
    choices = applications_of(request.user)
    if len(choices) < 2:
        return []
    return [{"title": each.name, "link": f"{page_prefix(each)}admin/", "icon": "apps"} for each in choices]


def application_name(request: HttpRequest) -> str:
    actor = viewer(request)
    return actor.application.name if actor and len(applications_of(request.user)) > 1 else ""
