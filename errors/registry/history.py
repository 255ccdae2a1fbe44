"""Who changed what in the draft, and the earlier states that changes were made from."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import msgspec
from django.db.models import QuerySet

from errors.base.access.actors import Actor
from errors.base.access.models import Application
from errors.registry.content import Content, Part, digest_of
from errors.registry.diffs import Change, diff
from errors.registry.merging import WHOLE, Proposal
from errors.registry.models import Draft, Edit, ExportBase


def record(
    actor: Actor, draft: Draft, old: Content, new: Content, changes: list[Change], action: str
) -> None:
    """Writes the history, and notes the author on `draft`, which the caller saves."""
    before, after = old.parts(), new.parts()
    Edit.objects.bulk_create(
        Edit(
            application=actor.application,
            subject=change.subject,
            before=msgspec.to_builtins(before.get(change.subject)),
            after=msgspec.to_builtins(after.get(change.subject)),
            action=action,
            made_by=actor.name,
        )
        for change in changes
    )
    for change in changes:
        draft.authors.setdefault(change.subject, {}).update(
            {each.field: actor.name for each in change.fields}
        )


def forget_published(draft: Draft, *, live: Content, content: Content) -> None:
    """Leaves in `draft.authors` only the values that are still unpublished."""
    kept = {}
    for change in diff(live, content):
        authors, pending = draft.authors.get(change.subject, {}), {each.field for each in change.fields}
        kept[change.subject] = {
            field: name for field, name in authors.items() if field in pending or change.kind != "changed"
        }
    draft.authors = kept


def with_authors(authors: Mapping[str, Mapping[str, str]], proposals: Iterable[Proposal]) -> list[Proposal]:
    """`authors` are a Draft's."""

    def of(proposal: Proposal) -> set[str]:
        by_field = authors.get(proposal.subject, {})
        return {name for field, name in by_field.items() if proposal.field in (field, WHOLE)}

    return [replace(each, authors=tuple(sorted(of(each)))) for each in proposals]


def undoes_a_colleague(actor: Actor, proposal: Proposal) -> bool:
    return any(name != actor.name for name in proposal.authors)


def edits_of(application: Application, subject: str) -> QuerySet[Edit]:
    return Edit.objects.filter(application=application, subject=subject).order_by("-id")


def state_tagged(application: Application, subject: str, etag: str, current: Part | None) -> Part | None:
    """The state of a code, or of the settings, that had this ETag. Raises LookupError."""
    for state in (current, None):
        if digest_of(state) in etag:
            return state
    for edit in edits_of(application, subject).iterator(20):
        if digest_of(edit.old) in etag:
            return edit.old
    raise LookupError(etag)


def replaced_before(application: Application, proposals: Collection[Proposal]) -> dict[str, Edit]:
    """Those that bring back what the draft once had, by id, each with the edit that it would undo."""
    by_subject = defaultdict(list)
    for proposal in proposals:
        by_subject[proposal.subject].append(proposal)
    newest: dict[tuple[str, str], Edit] = {}
    found = {}
    for edit in (
        Edit.objects.filter(application=application, subject__in=by_subject).order_by("-id").iterator()
    ):
        replaced = {each.field: each.before for each in edit.change.fields}
        for field in [WHOLE, *replaced]:
            newest.setdefault((edit.subject, field), edit)
        for each in by_subject[edit.subject] if edit.old else ():
            if each.kind == "added" or (each.field in replaced and replaced[each.field] == each.after):
                found[each.id] = newest[each.subject, each.field]
    return found


def remember_export(application: Application, content: Content) -> str:
    """Gives the name by which a file refers to the state that it was made from."""
    # The letter keeps a spreadsheet from reading it as a number.
    name = f"b{digest_of(content)}"
    base = ExportBase(application=application, name=name, content=content.dump())
    ExportBase.objects.bulk_create([base], ignore_conflicts=True)
    return name


def exported_states(application: Application, names: Collection[str]) -> dict[str, Content]:
    """Another application's or another portal's names are left out."""
    bases = ExportBase.objects.filter(application=application, name__in=names)
    return {name: Content.load(content) for name, content in bases.values_list("name", "content")}
