"""`{% load registry %}`: the phone preview and the cells of a diff."""

import re
from typing import Any

from django import template
from django.utils.translation import gettext as _

from errors.base.accounts.wording import actor_of
from errors.registry.content import PublishedCode, ReplayPolicy
from errors.registry.diffs import FieldChange
from errors.registry.pages.labels import label_of

register = template.Library()
register.filter("actor", actor_of)


@register.inclusion_tag("registry/phone_screen.html", takes_context=True)
def phone(context: template.Context, code: PublishedCode, language: str) -> dict[str, Any]:
    application = context.get("application")
    languages = application.languages if application else [language]
    return {"code": code, "language": language, "text": code.text_in(language, languages)}


@register.filter
def policy_name(policy: str) -> str:
    return str(ReplayPolicy(policy).label)


@register.inclusion_tag("registry/diff_row.html")
def diff_row(change: FieldChange) -> dict[str, Any]:
    """Marks the stretch of words between what both sides begin and end with."""
    before, after = (
        re.findall(r"\w+|\W", _shown(change.field, side)) for side in (change.before, change.after)
    )
    start = _shared(before, after)
    end = _shared(before[start:][::-1], after[start:][::-1])
    return {
        "label": label_of(change.field),
        "start": "".join(before[:start]),
        "before": "".join(before[start : len(before) - end]),
        "after": "".join(after[start : len(after) - end]),
        "end": "".join(before[len(before) - end :]),
    }


def _shared(one: list[str], other: list[str]) -> int:
    differing = (index for index, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(one), len(other)))


def _shown(field: str, value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    if field == "replay_policy":
        return policy_name(value)
    return ", ".join(value) if isinstance(value, list) else str(value)
