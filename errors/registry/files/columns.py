"""The spreadsheet's columns, and the ways people spell their headings and cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, NamedTuple

from django.conf.locale import LANG_INFO
from django.utils.translation import gettext as _

from errors.base.access.models import LANGUAGE_TAG
from errors.base.core.problems import Invalid
from errors.base.core.text import composed
from errors.registry.content import TEXT_PARTS, PublishedCode

MAX_COLUMNS = 200
# Names the state that a file was exported from.
BASE = "base"
FIELDS = [name for name in PublishedCode.__struct_fields__ if name != "texts"]
FLAGS = ("allow_retry", "rolls_back", "deprecated")
LISTS = ("endpoints", "exception_classes", "metrics")

_NAMES = {name.replace("_", ""): name for name in ("code", BASE, *FIELDS, *TEXT_PARTS)} | {
    "errorcode": "code",
    "код": "code",
    "кодошибки": "code",
    "заголовок": "title",
    "сообщение": "message",
    "описание": "description",
    "компонент": "ui_component",
}
# An export may hold any language, but `title_old` is someone's own column.
_EXPORTED_TEXT = re.compile(r"(title|message)_((?!old|new|max|len)[a-z]{2,3}(?:-[a-z0-9]{2,8})*)")
_LANGUAGE_NAMES = {"английский": "en"} | {
    str(names.get(name, tag)).casefold(): tag
    for tag, names in LANG_INFO.items()
    for name in ("name", "name_local")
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


@dataclass(frozen=True)
class Headings:
    """Reads `title_ru`, `Title (RU)`, `ru.title`, `Заголовок ru`, `English title` and the like."""

    # Of texts that name none.
    default_language: str
    # Those in use here, which count even if Django does not know them.
    languages: frozenset[str]

    def column(self, heading: str) -> Column | None:
        words = _words(heading)
        if name := _NAMES.get("".join(words)):
            return Column(name, self.default_language if name in TEXT_PARTS else "")
        if exported := _EXPORTED_TEXT.fullmatch(heading[:80]):
            return Column(*exported.groups())
        for word, rest in ((words[:1], words[1:]), (words[-1:], words[:-1])):
            name = _NAMES.get("".join(word))
            if name in TEXT_PARTS and (language := self._language(rest)):
                return Column(str(name), language)
        return None

    def is_misspelt(self, heading: str) -> bool:
        """`mesage_en` is. `Comment on title` and `Old message` are someone's own columns."""
        squeezed = "".join(word for word in _words(heading) if not self._language([word]))
        names = [name for name in _NAMES if name != BASE and abs(len(name) - len(squeezed)) <= 2]
        return bool(get_close_matches(squeezed, names, cutoff=0.75))

    def score(self, cells: list[str]) -> int:
        """How many known columns a row names besides the code's, without which it is no header."""
        known = {self.column(cell) for cell in cells[:MAX_COLUMNS]} - {None}
        return len(known) - 1 if Column("code") in known else 0

    def _language(self, words: list[str]) -> str | None:
        tag = _LANGUAGE_NAMES.get(" ".join(words), "-".join(words))
        is_known = tag in self.languages or tag.partition("-")[0] in LANG_INFO
        return tag if is_known and re.match(LANGUAGE_TAG.regex, tag) else None


def _words(heading: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+", composed(heading[:80]).casefold()) if word != "texts"]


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
