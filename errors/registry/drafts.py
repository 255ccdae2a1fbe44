"""Editing the draft. Nothing here reaches phones, ingest or replay until it is published."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from errors.base.core.problems import Conflict, Invalid, NotFound, TooLarge
from errors.logs.routes import without_prefix
from errors.registry import history
from errors.registry.caching import names_etag
from errors.registry.codes import CATCH_ALL, valid_code
from errors.registry.content import MAX_CODES, SETTINGS, Content, Part, PublishedCode, etag_of
from errors.registry.diffs import audited, diff
from errors.registry.live import live_codes, live_content
from errors.registry.merging import NO_CHOICES, Choices, applied, asking, propose, with_value
from errors.registry.models import Draft, Edit
from errors.registry.usage import usual_status
from errors.registry.validation import ErrorCodeSerializer, RegistrySettingsSerializer


class Stale(Conflict):
    status = 412


@dataclass(frozen=True)
class Terms:
    """How a change to one code, or to the settings, meets what others have saved."""

    # The ETag of the state that it was made from. Without one, that is the draft as it is now.
    base: str | None = None
    choices: Choices = NO_CHOICES
    # Refuses the change, in place of merging it, unless the state still has this ETag.
    if_match: str | None = None


AS_IT_IS = Terms()
# These take work back, so someone else's unpublished value is a conflict even if the base has it.
UNDOING = ("code.remove", "code.revert", "registry.restore_value")


def expect(if_match: str | None, etag: str, *, exists: bool = True) -> None:
    if if_match is not None and not (names_etag(if_match, etag) if exists else if_match == etag):
        raise Stale(_("Someone else has changed this since you opened it. Nothing was saved."))


def draft_of(application: Application) -> Draft:
    return Draft.objects.filter(application=application).first() or Draft(application=application)


def draft_content(application: Application) -> Content:
    return Content.load(draft_of(application).content)


def locked_draft(actor: Actor) -> Draft:
    """Checks the permission, and locks the draft until the commit."""
    actor.require(Draft.access.change)
    return Draft.objects.select_for_update().get_or_create(application=actor.application)[0]


def store(actor: Actor, draft: Draft, content: Content, action: str, subject: str) -> None:
    """The only writer of the draft's content. It saves the row's other fields too."""
    if len(content.codes) > MAX_CODES:
        raise TooLarge(_("A registry holds at most %(n)s codes.") % {"n": MAX_CODES})
    old = Content.load(draft.content)
    if changes := diff(old, content):
        draft.content, draft.changed_at, draft.started = content.dump(), timezone.now(), True
        history.record(actor, draft, old, content, changes, action)
        audit(actor, action, subject, **audited(changes))
    history.forget_published(draft, live=live_content(actor.application.pk), content=content)
    draft.save()


def existing(entry: PublishedCode | None, code: str) -> PublishedCode:
    if entry is None:
        raise NotFound(_("The draft has no code %(code)s.") % {"code": code})
    return entry


def state_of(entry: PublishedCode | None, published: PublishedCode | None) -> str:
    if entry == published:
        return "published"
    return "added" if published is None else "removed" if entry is None else "changed"


def edited(entry: PublishedCode, changes: Mapping[str, Any], application: Application) -> PublishedCode:
    """`changes` come from ErrorCodeSerializer."""
    if changes.get("endpoints", entry.endpoints) == entry.endpoints:
        return entry.patched(changes)
    routes = (without_prefix(each, application.path_prefix) for each in changes["endpoints"])
    return entry.patched({**changes, "endpoints": list(dict.fromkeys(routes))})


@transaction.atomic
def _merge(actor: Actor, subject: str, edit: Callable[[Any], Part | None], terms: Terms, action: str) -> Any:
    """`edit` turns the base into what is wanted. Gives the subject's states before and after."""
    draft = locked_draft(actor)
    content = Content.load(draft.content)
    current = base = content.parts().get(subject)
    expect(terms.if_match, etag_of(current), exists=current is not None)
    is_known = True
    if terms.base is not None:
        try:
            base = history.state_tagged(actor.application, subject, terms.base, current)
        except LookupError:
            # As after a restored backup. Nobody can say who changed what, so each difference is a question.
            is_known = False
    # If-Match vouches for the very state that is undone.
    is_undoing = action in UNDOING and terms.if_match is None
    proposals = asking(
        history.with_authors(draft.authors, propose(subject, base=base, current=current, wanted=edit(base))),
        lambda each: not is_known or (is_undoing and history.undoes_a_colleague(actor, each)),
    )
    content = applied(content, terms.choices.settled(proposals))
    action = "code.create" if action == "code.change" and current is None else action
    store(actor, draft, content, action, actor.application.slug if subject == SETTINGS else subject)
    return current, content.parts().get(subject)


def save_code(
    actor: Actor, code: str, values: Any, *, replace: bool = False, terms: Terms = AS_IT_IS
) -> tuple[PublishedCode | None, bool]:
    """Changes the given fields; with `replace`, may create the code, and `texts` do not merge.

    Returns the code and whether it is new. None means that someone removed it, and that stands.
    """
    code = valid_code(code)

    def edit(base: PublishedCode | None) -> PublishedCode:
        entry = (base or PublishedCode()) if replace else existing(base, code)
        changes = ErrorCodeSerializer().run_validation(values)
        if replace and "texts" in changes:
            entry = msgspec.structs.replace(entry, texts={})
        return edited(entry, changes, actor.application)

    before, after = _merge(actor, code, edit, terms, "code.change")
    return after, before is None


def remove_code(actor: Actor, code: str, *, terms: Terms = AS_IT_IS) -> None:
    code = valid_code(code)

    def edit(base: PublishedCode | None) -> None:
        existing(base, code)

    _merge(actor, code, edit, terms, "code.remove")


def revert_code(actor: Actor, code: str, *, terms: Terms = AS_IT_IS) -> PublishedCode | None:
    """Discards the unpublished changes that the base has, a removal included."""
    code = valid_code(code)

    def edit(_base: PublishedCode | None) -> PublishedCode:
        if entry := live_codes(actor.application.pk).get(code):
            return entry
        raise NotFound(_("The live version has no code %(code)s.") % {"code": code})

    reverted: PublishedCode | None = _merge(actor, code, edit, terms, "code.revert")[1]
    return reverted


def restore_value(actor: Actor, edit: Edit, field: str = "", *, terms: Terms = AS_IT_IS) -> None:
    """Brings back what an edit replaced: one field, or all of them. A removed code comes back whole."""
    old, replaced = edit.old, {each.field: each.before for each in edit.change.fields}
    if old is None or (field and field not in replaced):
        raise Invalid(_("This change replaced no such value."))

    def undo(base: Part | None) -> Part:
        if base is None or (edit.new is None and not field):
            return old
        for name in [field] if field else replaced:
            base = with_value(base, name, replaced[name])
        return base

    _merge(actor, edit.subject, undo, terms, "registry.restore_value")


@transaction.atomic
def register_code(actor: Actor, code: str) -> PublishedCode:
    """Adds a code with the status seen in its logs and the text that phones show for it today."""
    draft = locked_draft(actor)
    code, content = valid_code(code), Content.load(draft.content)
    if code not in content.codes:
        shown = content.codes.get(CATCH_ALL, PublishedCode())
        entry = PublishedCode(
            ui_component=shown.ui_component,
            allow_retry=shown.allow_retry,
            texts=shown.texts,
            http_status=usual_status(actor.application, code),
        )
        content = content.with_codes(content.codes | {code: entry})
        store(actor, draft, content, "code.create", code)
    return content.codes[code]


def save_settings(actor: Actor, values: Any, *, terms: Terms = AS_IT_IS) -> Content:
    """Returns the settings, as a Content with no codes."""

    def edit(base: Content | None) -> Content:
        return (base or Content()).patched(RegistrySettingsSerializer().run_validation(values))

    saved: Content = _merge(actor, SETTINGS, edit, terms, "registry.settings")[1]
    return saved
