"""Lets a lower package use what higher ones offer, without importing them.

Like Django's `admin.py`, a contribution is a known name in a known module of an installed app.
docs/architecture.md lists them.
"""

from functools import cache
from importlib import import_module
from typing import Any

from django.apps import apps
from django.utils.module_loading import module_has_submodule

OUR_PACKAGES = ("errors", "replay", "portal")


@cache
def contributed(module: str, name: str) -> list[Any]:
    """`name` from every app whose `module` defines it, in the order of INSTALLED_APPS."""
    modules = (
        import_module(f"{app.name}.{module}")
        for app in apps.get_app_configs()
        if app.name.startswith(OUR_PACKAGES) and module_has_submodule(app.module, module)
    )
    return [getattr(found, name) for found in modules if hasattr(found, name)]


def contributed_items(module: str, name: str) -> list[Any]:
    """The same for names that hold lists, joined into one."""
    return [item for items in contributed(module, name) for item in items]
