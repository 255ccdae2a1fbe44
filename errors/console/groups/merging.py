"""Merges groups that are one bug, and takes them apart again. Both hold for later logs."""

from collections.abc import Collection

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.core.problems import Conflict, Invalid, NotFound
from errors.console.groups.actions import chosen_groups
from errors.console.groups.members import attach, detach, lock_groups
from errors.console.groups.models import (
    DECISIONS,
    EventKind,
    GroupEvent,
    Status,
    Triage,
    hold_feed,
    locked_rows,
    save_rows,
)
from errors.console.groups.summaries import short_id
from errors.logs.models import LogGroup


@transaction.atomic
def merge(actor: Actor, group_ids: Collection[int]) -> int:
    """Returns the id of the one that remains: the oldest. Merging them again changes nothing."""
    actor.require(Triage.access.change)
    if len(set(group_ids)) < 2:
        raise Invalid(_("Choose at least two groups to merge."))
    hold_feed()
    groups = chosen_groups(actor, group_ids)
    head, *others = sorted(groups, key=lambda pk: (groups[pk].first_seen, pk))
    if others:
        lock_groups(groups)
        rows = {row.pk: row for row in locked_rows(dict.fromkeys(groups, actor.application.pk))}
        _keep_the_loudest(rows[head], list(rows.values()))
        rows[head].absorb(rows.values())
        save_rows([rows[head]], *DECISIONS)
        attach(head, others)
        _record(actor, EventKind.MERGED, head, others)
    return head


@transaction.atomic
def unmerge(actor: Actor, group_id: int, member_ids: Collection[int] | None = None) -> list[int]:
    """Takes out all members by default, and returns their ids. Each gets back the state that it had."""
    actor.require(Triage.access.change)
    hold_feed()
    [head] = chosen_groups(actor, [group_id])
    lock_groups([head])
    members = LogGroup.objects.filter(merged_into=head).in_bulk(member_ids)
    if member_ids and len(members) < len(set(member_ids)):
        raise NotFound(_("No such group is merged into this one."))
    if not members:
        raise Conflict(_("Nothing is merged into this group."))
    rows = {row.pk: row for row in locked_rows(dict.fromkeys([head, *members], actor.application.pk))}
    for pk, member in members.items():
        row = rows[pk]
        # What it did while merged has been told already.
        row.appeared_at, row.environments = row.appeared_at or member.first_seen, rows[head].environments
        if row.resolved_at and row.resolved_at < member.last_seen and not row.resolved_in:
            row.status, row.resolved_at, row.late_logs = Status.OPEN, None, 0
    save_rows([rows[pk] for pk in members], *DECISIONS)
    detach(head, members)
    _record(actor, EventKind.UNMERGED, head, members)
    return sorted(members)


def _keep_the_loudest(head: Triage, rows: list[Triage]) -> None:
    """A merge never hides a failure: the result is resolved, muted or ignored only if every part was."""
    live = [row for row in rows if row.status != Status.RESOLVED]
    if live:
        leader = max(live, key=lambda row: row.status == Status.REGRESSED)
        mutes = [row.muted_until for row in live if row.muted_until and row.is_muted]
        head.muted_until = min(mutes) if len(mutes) == len(live) else None
    else:
        leader = max(rows, key=lambda row: row.resolved_at or timezone.now())
    head.status, head.regressed_at, head.late_logs = leader.status, leader.regressed_at, leader.late_logs
    head.resolved_at, head.resolved_in = leader.resolved_at, leader.resolved_in
    head.is_ignored = all(row.is_ignored for row in rows)


def _record(actor: Actor, kind: EventKind, head: int, others: Collection[int]) -> None:
    GroupEvent.objects.create(
        application=actor.application,
        group_id=head,
        kind=kind,
        at=timezone.now(),
        actor=actor.name,
        text=" ".join(map(short_id, others)),
    )
    audit(actor, f"group.{kind}", f"group {head}", after={"groups": sorted(others)})
