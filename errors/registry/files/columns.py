"""The spreadsheet's columns, and the ways people spell their headings and cells."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from errors.base.access.models import LANGUAGE_TAG
from errors.base.core.problems import Invalid
from errors.registry.content import TEXT_PARTS, PublishedCode

FIELDS = [name for name in PublishedCode.__struct_fields__ if name != "texts"]
FLAGS = ("allow_retry", "rolls_back", "deprecated")
LISTS = ("endpoints", "exception_classes", "metrics")

_NAMES = {name.replace("_", ""): name for name in ("code", *FIELDS, *TEXT_PARTS)} | {
    "errorcode": "code",
    "код": "code",
    "кодошибки": "code",
    "заголовок": "title",
    "сообщение": "message",
    "описание": "description",
    "компонент": "ui_component",
}
_YES = ("true", "yes", "y", "t", "1", "+", "x", "✓", "да", "д", "истина")
_NO = ("false", "no", "n", "f", "0", "-", "нет", "н", "ложь")
_FLAGS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
_POLICIES = {"никогда": "never", "вручную": "manual", "автоматически": "automatic"}
_FORMATTED_NUMBER = re.compile(r"[0-9]{1,9}[.,][0-9]{1,9}(?:[eE]\+?0?[0-9])?")


class Column(NamedTuple):
    name: str
    # For a title or a message.
    language: str = ""


def column_named(heading: str, default_language: str) -> Column | None:
    """Reads `title_ru`, `Title (RU)`, `ru.title`, `Заголовок ru`, `Allow retry` and the like."""
    words = [word for word in re.findall(r"[^\W_]+", heading[:80].casefold()) if word != "texts"]
    if name := _NAMES.get("".join(words)):
        return Column(name, default_language if name in TEXT_PARTS else "")
    for word, rest in ((words[:1], words[1:]), (words[-1:], words[:-1])):
        name, language = _NAMES.get("".join(word)), "-".join(rest)
        if name in TEXT_PARTS and re.match(LANGUAGE_TAG.regex, language):
            return Column(str(name), language)
    return None


def resembles_a_column(heading: str) -> bool:
    squeezed = re.sub(r"[\W_]", "", heading[:80].casefold())
    is_text = any(word in squeezed for word, name in _NAMES.items() if name in TEXT_PARTS)
    return is_text or bool(get_close_matches(squeezed, _NAMES, cutoff=0.75))


def cell_value(name: str, cell: str, components: Sequence[str]) -> Any:
    if name in FLAGS:
        if cell.casefold() not in _FLAGS:
            raise Invalid(
                _("%(column)s: “%(value)s” is neither yes nor no.") % {"column": name, "value": cell[:40]}
            )
        return _FLAGS[cell.casefold()]
    if name in LISTS:
        return re.findall(r"[^\s,;]+", cell)
    if name == "replay_policy":
        return _POLICIES.get(cell.casefold(), cell.casefold())
    if name == "ui_component":
        return (
            cell
            if cell in components
            else {each.casefold(): each for each in components}.get(cell.casefold(), cell)
        )
    if name in ("code", "http_status", "layer") and _FORMATTED_NUMBER.fullmatch(cell):
        number = float(cell.replace(",", "."))
        return str(int(number)) if number.is_integer() else cell
    return cell
