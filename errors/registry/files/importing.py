"""Merges a file into the draft: what the file has changed since it was exported, all of it or none."""

from dataclasses import dataclass
from functools import cached_property

from django.db import transaction
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from errors.base.core.problems import Invalid, TooLarge
from errors.registry import history
from errors.registry.content import Content, etag_of
from errors.registry.diffs import Change, diff
from errors.registry.drafts import draft_of, expect, locked_draft, store
from errors.registry.files import workbooks
from errors.registry.files.columns import Headings
from errors.registry.files.comparing import Comparison
from errors.registry.files.documents import read_json
from errors.registry.files.encodings import ENCODINGS
from errors.registry.files.sheets import read_csv
from errors.registry.files.upload import Source, Upload
from errors.registry.languages import served_language
from errors.registry.merging import NO_CHOICES, Choices, Proposal, applied, asking
from errors.registry.models import Draft
from errors.registry.publishing import Plan

MAX_FILE_MB = 10
MAX_FILE_BYTES = MAX_FILE_MB * 1024 * 1024


@dataclass(frozen=True)
class Import:
    before: Content
    proposals: list[Proposal]
    # Of publishing once the file is in, less its unanswered conflicts.
    plan: Plan
    notes: list[str]

    @cached_property
    def changes(self) -> list[Change]:
        return diff(self.before, self.plan.content)

    @property
    def etag(self) -> str:
        """An edit to anything that the file leaves alone does not change it."""
        return etag_of([each.id for each in self.proposals])


def preview_import(actor: Actor, source: Source, *, choices: Choices = NO_CHOICES) -> Import:
    actor.require(Draft.access.change)
    return _prepared(actor, draft_of(actor.application), source, choices)


@transaction.atomic
def import_file(
    actor: Actor, source: Source, *, choices: Choices = NO_CHOICES, if_match: str | None = None
) -> Import:
    draft = locked_draft(actor)
    result = _prepared(actor, draft, source, choices)
    expect(if_match, result.etag)
    choices.settled(result.proposals)
    if result.plan.imported_version != draft.imported_version:
        draft.imported_version = result.plan.imported_version
        audit(actor, "registry.import_version", draft.imported_version)
    store(actor, draft, result.plan.content, "registry.import", actor.application.slug)
    return result


def _prepared(actor: Actor, draft: Draft, source: Source, choices: Choices) -> Import:
    application, current = actor.application, Plan.of(actor.application, draft)
    upload = read_upload(source, application, current.content)
    exports = history.exported_states(application, set(upload.bases.values()))
    comparison = Comparison(application, current.content, source, upload, exports)
    proposals = _guarded(actor, comparison, history.with_authors(draft.authors, comparison.proposals()))
    plan = current.with_content(applied(current.content, choices.taken(proposals)), upload.version)
    return Import(current.content, proposals, plan, upload.notes)


def _guarded(actor: Actor, comparison: Comparison, proposals: list[Proposal]) -> list[Proposal]:
    """Where no base says what the file's author saw, undoing work is a conflict."""
    source = comparison.source
    if source.replace:
        return asking(proposals, lambda each: source.ask and history.undoes_a_colleague(actor, each))
    baseless = [each for each in proposals if comparison.export_of(each.subject) is None]
    undone = history.replaced_before(actor.application, baseless)
    if undone:
        note = _(
            "The file does not say what it was exported from, and brings back earlier values in: %(names)s."
        )
        subjects = sorted({edit.subject for edit in undone.values()})
        comparison.upload.note(note % {"names": ", ".join(subjects)})
    if source.ask is False:
        return proposals
    # A program that keeps the registry in a file may go back on its own imports and rollbacks.
    own = set() if source.ask else {(actor.name, "registry.import"), (actor.name, "registry.rollback")}
    doubtful = {name for name, edit in undone.items() if (edit.made_by, edit.action) not in own}
    doubtful |= {each.id for each in baseless if history.undoes_a_colleague(actor, each)}
    return asking(proposals, lambda each: each.id in doubtful)


def read_upload(source: Source, application: Application, draft: Content) -> Upload:
    if len(source.data) > MAX_FILE_BYTES:
        raise TooLarge(_("The file is larger than %(n)s MB.") % {"n": MAX_FILE_MB})
    language = served_language(application, source.lang)
    headings = Headings(language, frozenset([*application.languages, *draft.languages()]))
    if source.data.startswith(workbooks.SIGNATURE):
        upload = workbooks.read_workbook(source.data, headings, draft)
    else:
        text = _decoded(source)
        is_json = text.lstrip().startswith(("{", "[{", "[\n", "[\r"))
        upload = read_json(text, language) if is_json else read_csv(text, headings, draft)
    upload.raise_problems()
    if not upload.codes and not upload.settings:
        raise Invalid(_("The file holds no codes."))
    return upload


def _decoded(source: Source) -> str:
    try:
        return source.data.decode(ENCODINGS[source.encoding])
    except UnicodeError as error:
        cause = _("The file is not %(encoding)s text. Save it as .xlsx or CSV UTF-8, or choose its encoding.")
        raise Invalid(cause % {"encoding": source.encoding}) from error
