"""Chooses a language as RFC 4647 and RFC 9110 have it. Django's parser treats `ru;q=0` as accepted."""

import re
from collections.abc import Sequence

from django.utils.translation import gettext as _

from errors.base.access.models import Application
from errors.base.core.problems import Invalid

MAX_RANGES = 32
_RANGE = re.compile(r"\s*([a-z0-9*-]{1,40})\s*(?:;\s*q\s*=\s*([01](?:\.[0-9]{0,20})?)\s*)?")


def language_tag(text: str) -> str:
    return text.strip().lower().replace("_", "-")


def served_language(application: Application, asked: str) -> str:
    """For files, where a wrong language is a mistake to report."""
    language = language_tag(asked) or application.default_language
    if language not in application.languages:
        raise Invalid(
            _("Choose one of the application's languages: %(names)s.")
            % {"names": ", ".join(application.languages)}
        )
    return language


def choose_language(offered: Sequence[str], *, asked: str, accepted: str) -> str:
    """`asked` is the `lang` parameter and `accepted` the Accept-Language header. The first is the default."""
    if asked and (found := _closest(language_tag(asked[:40]), offered)):
        return found
    matches = map(_RANGE.fullmatch, language_tag(accepted).split(",", MAX_RANGES)[:MAX_RANGES])
    weights = {match[1]: float(match[2] or 1) for match in matches if match}
    allowed = [each for each in offered if weights.get(each, weights.get(each.partition("-")[0], 1))]
    for tag in sorted(weights, key=weights.__getitem__, reverse=True):
        if not weights[tag]:
            break
        if found := _closest(tag, allowed):
            return found
        if tag == "*" and (unnamed := [each for each in allowed if each not in weights]):
            return unnamed[0]
    return (allowed or offered)[0]


def _closest(tag: str, offered: Sequence[str]) -> str | None:
    """`pt-br` falls back to `pt`, and then to any other Portuguese."""
    while tag not in offered and "-" in tag:
        tag = tag.rpartition("-")[0]
    return tag if tag in offered else next((each for each in offered if each.startswith(f"{tag}-")), None)
