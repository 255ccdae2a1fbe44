"""Files made from a release or the draft."""

import json
from typing import NamedTuple

from django.http import HttpResponse
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.http import content_disposition_header

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from errors.base.core import spreadsheets
from errors.registry.content import Content
from errors.registry.directory import directory_document
from errors.registry.files import constants, workbooks
from errors.registry.files.columns import BASE
from errors.registry.files.sheets import write_csv
from errors.registry.history import remember_export
from errors.registry.languages import served_language
from errors.registry.live import Published
from errors.registry.models import Draft
from errors.registry.publishing import release_at
from errors.registry.taxonomy import Taxonomy

# By kind: the file's name and its type.
KINDS = {
    "json": ("{app}-registry.json", "application/json"),
    "csv": ("{app}-registry.csv", spreadsheets.CONTENT_TYPE),
    "xlsx": ("{app}-texts.xlsx", workbooks.CONTENT_TYPE),
    "typescript": ("errorCodes.ts", "text/plain; charset=utf-8"),
    "python": ("error_codes.py", "text/plain; charset=utf-8"),
    "directory": ("error-directory.{language}.json", "application/json"),
    "catalogue": ("{app}-catalogue.{language}.html", "text/html; charset=utf-8"),
}
# These can be imported again, so they name their base.
EDITABLE = ("json", "csv", "xlsx")


class Export(NamedTuple):
    name: str
    content_type: str
    body: str | bytes

    def response(self, *, download: bool = True) -> HttpResponse:
        response = HttpResponse(self.body, self.content_type)
        response["Content-Disposition"] = content_disposition_header(download, self.name) or ""
        return response


def export(actor: Actor, kind: str = "json", *, version: str = "", lang: str = "") -> Export:
    """By default the files that can be imported again hold the draft, and the others the live release."""
    actor.require(Draft.access.view)
    application = actor.application
    release = release_at(application, version or ("draft" if kind in EDITABLE else "live"))
    language = served_language(application, lang)
    audit(actor, "registry.export", release.version, after={"as": kind})
    name, content_type = KINDS[kind]
    if kind in EDITABLE:
        body = _editable(kind, release.content, application)
    else:
        body = _generated(kind, release, language, application)
    return Export(name.format(app=application.slug, language=language), content_type, body)


def _editable(kind: str, content: Content, application: Application) -> str | bytes:
    base = remember_export(application, content)
    if kind == "json":
        return _as_json({BASE: base} | content.dump())
    languages = list(dict.fromkeys([*application.languages, *content.languages()]))
    return (write_csv if kind == "csv" else workbooks.write_workbook)(content, languages, base)


def _generated(kind: str, release: Published, language: str, application: Application) -> str:
    match kind:
        case "typescript":
            return constants.typescript(release)
        case "python":
            return constants.python(release)
        case "directory":
            return _as_json(directory_document(release, language, application.languages))
    return _catalogue(release, language, application)


def _as_json(document: object) -> str:
    return json.dumps(document, ensure_ascii=False, indent=2) + "\n"


def _catalogue(release: Published, language: str, application: Application) -> str:
    taxonomy = Taxonomy(release.content)
    with translation.override(language):
        rows = [
            {
                "code": code,
                "entry": entry,
                "text": entry.text_in(language, application.languages),
                "domain": taxonomy.domain_name(taxonomy.domain(code)),
                "team": taxonomy.team(code),
            }
            for code, entry in release.content.codes.items()
        ]
        context = {"application": application, "release": release, "language": language, "rows": rows}
        return render_to_string("registry/catalogue.html", context)
