"""`{% load registry %}`: the phone preview."""

from typing import Any

from django import template

from errors.registry.content import PublishedCode

register = template.Library()


@register.inclusion_tag("registry/phone_screen.html", takes_context=True)
def phone(context: template.Context, code: PublishedCode, language: str) -> dict[str, Any]:
    application = context.get("application")
    languages = application.languages if application else [language]
    return {"code": code, "language": language, "text": code.text_in(language, languages)}
