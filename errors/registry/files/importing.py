"""Brings a file into the draft: all of it or none."""

from dataclasses import dataclass
from functools import cached_property

from django.db import transaction
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.core.problems import Invalid, TooLarge
from errors.registry.content import Content, PublishedCode, etag_of
from errors.registry.diffs import Change, diff
from errors.registry.drafts import draft_of, edited, expect, locked_draft, store, with_settings
from errors.registry.files.documents import read_json
from errors.registry.files.sheets import read_csv
from errors.registry.files.upload import Upload
from errors.registry.languages import served_language
from errors.registry.live import live_release
from errors.registry.models import Draft
from errors.registry.publishing import Plan

MAX_FILE_MB = 10
MAX_FILE_BYTES = MAX_FILE_MB * 1024 * 1024
ENCODINGS = {"utf-8": "utf-8-sig", "windows-1251": "cp1251", "windows-1252": "cp1252", "utf-16": "utf-16"}


@dataclass(frozen=True)
class Source:
    data: bytes
    # The draft becomes exactly the file. Otherwise the file changes only what it names.
    replace: bool = False
    # Of texts that name none; by default the application's first.
    lang: str = ""
    encoding: str = "utf-8"


@dataclass(frozen=True)
class Import:
    before: Content
    # Of publishing once the file is in.
    plan: Plan
    notes: list[str]

    @cached_property
    def changes(self) -> list[Change]:
        return diff(self.before, self.plan.content)

    @property
    def etag(self) -> str:
        return etag_of(self.before)


def preview_import(actor: Actor, source: Source) -> Import:
    actor.require(Draft.access.change)
    return _prepared(actor, draft_of(actor.application), source)


@transaction.atomic
def import_file(actor: Actor, source: Source, *, if_match: str | None = None) -> Import:
    draft = locked_draft(actor)
    result = _prepared(actor, draft, source)
    expect(if_match, result.etag)
    store(actor, draft, result.plan.content, "registry.import", actor.application.slug)
    if result.plan.imported_version != draft.imported_version:
        draft.imported_version = result.plan.imported_version
        draft.save(update_fields=["imported_version"])
        audit(actor, "registry.import_version", draft.imported_version)
    return result


def _prepared(actor: Actor, draft: Draft, source: Source) -> Import:
    application, before = actor.application, Content.load(draft.content)
    upload = _read(source, served_language(application, source.lang), before)
    kept = {} if source.replace else before.codes
    codes = {
        code: edited(kept.get(code, PublishedCode()), values, application)
        for code, values in upload.codes.items()
    }
    base = Content() if source.replace and upload.settings is not None else before
    content = with_settings(base, upload.settings or {}).with_codes(kept | codes)
    if upload.is_directory:
        content = _with_directory_components(content, upload)
        if kept.keys() & codes.keys():
            upload.note(
                _(
                    "Existing codes keep their other languages and replay settings. "
                    "If yours mean something else, replace the draft."
                )
            )
    version = upload.version or draft.imported_version
    return Import(before, Plan(application, live_release(application.pk), content, version), upload.notes)


def _with_directory_components(content: Content, upload: Upload) -> Content:
    """Phones are already being sent these."""
    used = {content.codes[code].ui_component for code in upload.codes}
    if new := sorted(used.difference(content.ui_components)):
        upload.note(_("These become known UI components: %(names)s.") % {"names": ", ".join(new)})
    return with_settings(content, {"ui_components": [*content.ui_components, *new]})


def _read(source: Source, language: str, draft: Content) -> Upload:
    if len(source.data) > MAX_FILE_BYTES:
        raise TooLarge(_("The file is larger than %(n)s MB.") % {"n": MAX_FILE_MB})
    try:
        text = source.data.decode(ENCODINGS[source.encoding])
    except UnicodeError as error:
        cause = _("The file is not %(encoding)s text. Save it as CSV UTF-8 or JSON, or choose its encoding.")
        raise Invalid(cause % {"encoding": source.encoding}) from error
    is_json = text.lstrip().startswith(("{", "[{", "[\n", "[\r"))
    upload = read_json(text, language) if is_json else read_csv(text, language, draft)
    upload.raise_problems()
    if not upload.codes and not upload.settings:
        raise Invalid(_("The file holds no codes."))
    return upload
