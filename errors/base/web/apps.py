from django.apps import AppConfig
from django.urls import register_converter
from django.urls.converters import StringConverter


class AnyText(StringConverter):
    """A code or a correlation id may be any text, and a page must still be able to link to it."""

    regex = r"[\s\S]+"


class WebConfig(AppConfig):
    name = "errors.base.web"

    def ready(self) -> None:
        register_converter(AnyText, "anytext")
