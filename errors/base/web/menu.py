"""Sidebar entries. A ModelAdmin makes its own, and `portal.urls.MENU` lists the rest."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.db import models
from django.utils.translation import gettext_lazy as _

from errors.base.access.roles import Permission

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


class Section(models.TextChoices):
    HOME = "home", ""
    FAILURES = "failures", _("Failures")
    REPLAY = "replay", _("Replay")
    REGISTRY = "registry", _("Registry")
    INSIGHTS = "insights", _("Insights")
    SETTINGS = "settings", _("Settings")


@dataclass(frozen=True, eq=False)
class MenuItem:
    section: Section
    order: int
    title: "StrOrPromise"
    # A Material Symbols name.
    icon: str
    url_name: str
    needs: Permission
