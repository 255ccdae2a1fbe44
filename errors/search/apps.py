from importlib import import_module

from django.apps import AppConfig


class SearchConfig(AppConfig):
    name = "errors.search"

    def ready(self) -> None:
        import_module("errors.search.lookups")
