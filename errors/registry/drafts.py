"""Editing the draft. Nothing here reaches phones, ingest or replay until it is published."""

from collections.abc import Mapping
from typing import Any

import msgspec
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from errors.base.core.problems import Conflict, NotFound, TooLarge
from errors.logs.routes import without_prefix
from errors.registry.caching import names_etag
from errors.registry.codes import CATCH_ALL, valid_code
from errors.registry.content import MAX_CODES, Area, Content, PublishedCode, etag_of
from errors.registry.diffs import audited, diff
from errors.registry.live import live_codes
from errors.registry.models import Draft
from errors.registry.usage import usual_status
from errors.registry.validation import ErrorCodeSerializer, RegistrySettingsSerializer

# Phones show this code's text for any code that they do not know.


class Stale(Conflict):
    status = 412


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
    if len(content.codes) > MAX_CODES:
        raise TooLarge(_("A registry holds at most %(n)s codes.") % {"n": MAX_CODES})
    if changes := diff(Content.load(draft.content), content):
        draft.content, draft.changed_at = content.dump(), timezone.now()
        draft.save()
        audit(actor, action, subject, **audited(changes))


def entry_in(content: Content, code: str) -> PublishedCode:
    if code not in content.codes:
        raise NotFound(_("The draft has no code %(code)s.") % {"code": code})
    return content.codes[code]


def state_of(entry: PublishedCode | None, published: PublishedCode | None) -> str:
    if entry == published:
        return "published"
    return "added" if published is None else "removed" if entry is None else "changed"


def edited(entry: PublishedCode, changes: Mapping[str, Any], application: Application) -> PublishedCode:
    """`changes` come from ErrorCodeSerializer."""
    routes = (
        without_prefix(each, application.path_prefix) for each in changes.get("endpoints", entry.endpoints)
    )
    return entry.patched({**changes, "endpoints": list(dict.fromkeys(routes))})


def with_settings(content: Content, changes: Mapping[str, Any]) -> Content:
    """`changes` come from RegistrySettingsSerializer. Domains and layers merge by digit and field."""
    merged = dict(changes)
    for axis in ("domains", "layers"):
        areas: dict[str, Area] = dict(getattr(content, axis))
        for digit, values in changes.get(axis, {}).items():
            areas[digit] = msgspec.structs.replace(areas.get(digit, Area()), **values)
        merged[axis] = {digit: area for digit, area in areas.items() if area != Area()}
    return msgspec.structs.replace(content, **merged)


@transaction.atomic
def save_code(
    actor: Actor, code: str, values: Any, *, replace: bool = False, if_match: str | None = None
) -> tuple[PublishedCode, bool]:
    """Changes the given fields; with `replace`, may create the code, and `texts` do not merge.

    Returns the code and whether it is new. `if_match` is `etag_of` what the editor saw, or of None.
    """
    draft = locked_draft(actor)
    code, content = valid_code(code), Content.load(draft.content)
    current = content.codes.get(code)
    base = (current or PublishedCode()) if replace else entry_in(content, code)
    expect(if_match, etag_of(current), exists=current is not None)
    changes = ErrorCodeSerializer().run_validation(values)
    if replace and "texts" in changes:
        base = msgspec.structs.replace(base, texts={})
    entry = edited(base, changes, actor.application)
    store(actor, draft, content.with_code(code, entry), "code.change" if current else "code.create", code)
    return entry, current is None


@transaction.atomic
def remove_code(actor: Actor, code: str, *, if_match: str | None = None) -> None:
    draft = locked_draft(actor)
    code, content = valid_code(code), Content.load(draft.content)
    expect(if_match, etag_of(entry_in(content, code)))
    store(actor, draft, content.with_code(code, None), "code.remove", code)


@transaction.atomic
def revert_code(actor: Actor, code: str, *, if_match: str | None = None) -> PublishedCode:
    """Discards a code's unpublished changes, a removal included."""
    draft = locked_draft(actor)
    code, content = valid_code(code), Content.load(draft.content)
    expect(if_match, etag_of(content.codes.get(code)))
    entry = live_codes(actor.application.pk).get(code)
    if entry is None:
        raise NotFound(_("The live version has no code %(code)s.") % {"code": code})
    store(actor, draft, content.with_code(code, entry), "code.revert", code)
    return entry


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
        content = content.with_code(code, entry)
        store(actor, draft, content, "code.create", code)
    return content.codes[code]


@transaction.atomic
def save_settings(actor: Actor, values: Any, *, if_match: str | None = None) -> Content:
    draft = locked_draft(actor)
    content = Content.load(draft.content)
    expect(if_match, etag_of(content.without_codes()))
    content = with_settings(content, RegistrySettingsSerializer().run_validation(values))
    store(actor, draft, content, "registry.settings", actor.application.slug)
    return content
