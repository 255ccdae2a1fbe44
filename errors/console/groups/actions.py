"""What people do to groups. Each returns an event for every group that it changed."""

import re
from collections.abc import Callable, Collection
from datetime import datetime
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from errors.base.access.roles import PERMISSIONS
from errors.base.core.extensions import ExtensionPoint
from errors.base.core.problems import Invalid, NotFound
from errors.base.core.text import clean
from errors.console.groups.environments import deciding_span
from errors.console.groups.members import with_members
from errors.console.groups.models import EventKind, GroupEvent, Status, Triage, locked_rows, save_rows
from errors.logs.models import LogGroup

MAX_GROUPS = 1000
MAX_NOTE_LENGTH = 4000
MAX_RELEASE_LENGTH = 200
MAX_URL_LENGTH = 1000
_CHANGEABLE = (
    "status",
    "resolved_at",
    "resolved_in",
    "muted_until",
    "assignee_id",
    "tracker_url",
    "late_logs",
)
# Django's validator would refuse a tracker whose host has no dot.
_is_web_address = re.compile(
    r"https?://[^\s/\x00\ud800-\udfff][^\s\x00\ud800-\udfff]*", re.IGNORECASE
).fullmatch

# Changes the row and returns the event's own fields, or returns None when there is nothing to do.
Step = Callable[[Triage, LogGroup], dict[str, Any] | None]

# Each is told of the groups that are resolved, in the same transaction.
RESOLUTION_LISTENERS: ExtensionPoint[Callable[[Application, list[GroupEvent]], None]] = ExtensionPoint(
    "listeners for resolutions"
)


@transaction.atomic
def resolve(
    actor: Actor, group_ids: Collection[int], *, at: datetime | None = None, release: str = ""
) -> list[GroupEvent]:
    """`at` is when the fix took effect, by default now, and `release` is the first one that has it.

    Only a failure after that time, and not from an older release, is a regression.
    """
    release = clean(actor.application.masker().mask_text(release.strip()), MAX_RELEASE_LENGTH)
    if at and at > timezone.now():
        raise Invalid(_("A group cannot be resolved in the future."))

    def step(triage: Triage, group: LogGroup) -> dict[str, Any] | None:
        if triage.status == Status.RESOLVED:
            if release in ("", triage.resolved_in):
                return None
            triage.resolved_in = release
            return {"text": release}
        fixed_at = at or timezone.now()
        first_seen, last_seen = deciding_span(group)
        if at and at < last_seen:
            raise Invalid(_("The group failed again after that time."))
        # A mute would hide the regression.
        triage.status, triage.resolved_at, triage.muted_until = Status.RESOLVED, fixed_at, None
        triage.resolved_in = release
        opened_at = min(triage.regressed_at or first_seen, fixed_at)
        return {"at": fixed_at, "opened_at": opened_at, "text": release}

    events = _change(actor, group_ids, EventKind.RESOLVED, step)
    for listener in RESOLUTION_LISTENERS:
        listener(actor.application, events)
    return events


def reopen(actor: Actor, group_ids: Collection[int]) -> list[GroupEvent]:
    """Takes a resolution back, so it no longer counts towards the time to resolve."""

    def step(triage: Triage, group: LogGroup) -> dict[str, Any] | None:
        if triage.resolved_at is None:
            return None
        group.events.filter(kind=EventKind.RESOLVED, at=triage.resolved_at).update(opened_at=None)
        triage.status = Status.REGRESSED if triage.regressed_at else Status.OPEN
        triage.resolved_at, triage.resolved_in, triage.late_logs = None, "", 0
        return {}

    return _change(actor, group_ids, EventKind.REOPENED, step)


def mute(actor: Actor, group_ids: Collection[int], until: datetime | None) -> list[GroupEvent]:
    """None ends the mute."""
    if until and until <= timezone.now():
        raise Invalid(_("A mute must end in the future."))

    def step(triage: Triage, group: LogGroup) -> dict[str, Any] | None:
        if until == (triage.muted_until if triage.is_muted else None):
            return None
        triage.muted_until = until
        return {"until": until}

    return _change(actor, group_ids, EventKind.MUTED if until else EventKind.UNMUTED, step)


def assign(actor: Actor, group_ids: Collection[int], username: str | None) -> list[GroupEvent]:
    person = assignable(actor.application).filter(username=clean(username)).first() if username else None
    if username and person is None:
        raise Invalid(_("The assignee must be an engineer, operator or admin of this application."))

    def step(triage: Triage, group: LogGroup) -> dict[str, Any] | None:
        if triage.assignee_id == (person.pk if person else None):
            return None
        triage.assignee = person
        return {"text": username or ""}

    return _change(actor, group_ids, EventKind.ASSIGNED if person else EventKind.UNASSIGNED, step)


def link(actor: Actor, group_ids: Collection[int], url: str) -> list[GroupEvent]:
    """To the bug in the team's tracker. An empty address removes the link."""
    if url := url.strip():
        if len(url) > MAX_URL_LENGTH or not _is_web_address(url):
            raise Invalid(_("Give the tracker's address, starting with https:// or http://."))
        if actor.application.masker().mask_text(url) != url:
            raise Invalid(_("This address holds a password or a token. Leave that out."))

    def step(triage: Triage, group: LogGroup) -> dict[str, Any] | None:
        if triage.tracker_url == url:
            return None
        triage.tracker_url = url
        return {}

    return _change(actor, group_ids, EventKind.LINKED, step)


def add_note(actor: Actor, group_id: int, text: str) -> GroupEvent:
    text = text.replace("\r\n", "\n").strip()
    if not 0 < len(text) <= MAX_NOTE_LENGTH:
        raise Invalid(_("A note must have from 1 to %(most)s characters.") % {"most": MAX_NOTE_LENGTH})
    masked = clean(actor.application.masker().mask_text(text))
    return _change(actor, [group_id], EventKind.NOTE, lambda triage, group: {"text": masked})[0]


def assignable(application: Application) -> QuerySet[User]:
    roles = [role for role, granted in PERMISSIONS.items() if Triage.access.change in granted]
    members = application.memberships.filter(role__in=roles).values("user")
    return User.objects.filter(Q(is_superuser=True) | Q(pk__in=members), is_active=True).order_by("username")


def chosen_groups(actor: Actor, group_ids: Collection[int]) -> dict[int, LogGroup]:
    """A group that was merged stands for the one that shows it."""
    if not 0 < len(group_ids) <= MAX_GROUPS:
        raise Invalid(_("Choose from 1 to %(most)s groups.") % {"most": MAX_GROUPS})
    groups = LogGroup.objects.filter(application=actor.application).select_related("merged_into")
    found = groups.in_bulk(group_ids).values()
    if len(found) < len(set(group_ids)):
        raise NotFound(_("This application has no such group."))
    return {group.pk: group for group in with_members(each.merged_into or each for each in found)}


@transaction.atomic
def _change(actor: Actor, group_ids: Collection[int], kind: EventKind, step: Step) -> list[GroupEvent]:
    actor.require(Triage.access.change)
    groups = chosen_groups(actor, group_ids)
    rows = locked_rows(dict.fromkeys(groups, actor.application.pk))
    events = []
    for triage in rows:
        before = _audited(triage)
        fields = step(triage, groups[triage.pk])
        if fields is not None:
            fields.setdefault("at", timezone.now())
            events.append(
                GroupEvent(
                    application=actor.application, group_id=triage.pk, kind=kind, actor=actor.name, **fields
                )
            )
            audit(actor, f"group.{kind}", f"group {triage.pk}", before=before, after=_audited(triage))
    save_rows(rows, *_CHANGEABLE)
    return GroupEvent.objects.bulk_create(events)


def _audited(triage: Triage) -> dict[str, Any]:
    return {name: getattr(triage, name) for name in _CHANGEABLE}
