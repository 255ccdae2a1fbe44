"""Reads JSON: our own format, or a directory response as it stands."""

import json
from collections import Counter
from typing import Any

from django.utils.translation import gettext as _
from rest_framework.exceptions import ValidationError

from errors.base.core.problems import Invalid
from errors.base.core.text import clean
from errors.base.jsontext import too_deep
from errors.base.web.responses import as_problem
from errors.registry.content import SETTINGS, TEXT_PARTS
from errors.registry.files.columns import BASE
from errors.registry.files.upload import Upload
from errors.registry.validation import RegistrySettingsSerializer
from errors.registry.versions import Version

MAX_DEPTH = 20
_BEHAVIOUR = ("ui_component", "allow_retry")


def read_json(text: str, language: str) -> Upload:
    document = _parsed(text)
    if isinstance(document, dict) and isinstance(document.get("codes"), dict):
        return _registry(document)
    if isinstance(document, dict) and isinstance(document.get("errors"), dict):
        return _directory(document, language)
    raise Invalid(_("The JSON needs an object named “codes”, or “errors” as in a directory."))


def _parsed(text: str) -> Any:
    if too_deep(text.encode(), MAX_DEPTH):
        raise Invalid(_("The JSON is nested deeper than %(n)s levels.") % {"n": MAX_DEPTH})
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except ValueError as error:
        raise Invalid(_("The file is not valid JSON: %(cause)s.") % {"cause": error}) from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuses a repeated key, such as a merge leaves. The parser would silently keep the last."""
    members = dict(pairs)
    if len(members) < len(pairs):
        [(name, _count)] = Counter(name for name, _value in pairs).most_common(1)
        raise Invalid(_("The name “%(name)s” is given twice in one object.") % {"name": clean(name, 80)})
    return members


def _registry(document: dict[str, Any]) -> Upload:
    upload = Upload()
    if base := document.pop(BASE, None):
        upload.bases[SETTINGS] = clean(str(base), 40)
    for code, values in document.pop("codes").items():
        upload.add(code, code, values)
    try:
        upload.settings = RegistrySettingsSerializer().run_validation(document)
    except ValidationError as error:
        upload.refuse(_("settings"), as_problem(error))
    return upload


def _directory(document: dict[str, Any], language: str) -> Upload:
    upload = Upload(is_directory=True)
    upload.note(_("The texts are read as %(language)s.") % {"language": language})
    if document.get("version") is not None:
        try:
            upload.version = str(Version.parse(str(document["version"]), loosely=True))
            upload.note(_("The next version will be higher than %(version)s.") % {"version": upload.version})
        except Invalid as problem:
            upload.refuse("version", problem)
    for code, entry in document["errors"].items():
        if not isinstance(entry, dict):
            upload.add(code, code, entry)
            continue
        for name in entry.keys() - {*_BEHAVIOUR, *TEXT_PARTS}:
            upload.note(_("“%(name)s” is ignored.") % {"name": name})
        text = {part: entry.get(part) or "" for part in TEXT_PARTS}
        upload.add(
            code,
            code,
            {name: entry[name] for name in _BEHAVIOUR if name in entry} | {"texts": {language: text}},
        )
    return upload
