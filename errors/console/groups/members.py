"""Moves groups into one another and out again. Callers hold the feed's lock and `lock_groups`."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from django.db.models import F, Q

from errors.base.core.sql import id_array, run_sql
from errors.console.groups.models import AffectedUser, Triage
from errors.logs.models import LogGroup, LogSeries


def lock_groups(ids: Collection[int]) -> None:
    """With their members, in id order as ingest locks them. No log can join them until the commit."""
    groups = LogGroup.objects.filter(Q(pk__in=ids) | Q(merged_into__in=ids))
    list(groups.select_for_update().order_by("pk").values_list("pk"))


def attach(head_id: int, group_ids: Collection[int]) -> None:
    """The groups bring their own members along. All must have Triage rows."""
    nested: dict[int, list[int]] = defaultdict(list)
    for member, owner in LogGroup.objects.filter(merged_into__in=group_ids).values_list("pk", "merged_into"):
        nested[owner].append(member)
    _add_users(head_id, group_ids, sign=1)
    for owner, members in nested.items():
        _add_users(owner, members, sign=-1)
    LogGroup.objects.filter(Q(pk__in=group_ids) | Q(merged_into__in=group_ids)).update(merged_into=head_id)
    LogSeries.objects.filter(group__in=group_ids).update(group=head_id)


def detach(head_id: int, member_ids: Collection[int]) -> None:
    _add_users(head_id, member_ids, sign=-1)
    LogGroup.objects.filter(pk__in=member_ids).update(merged_into=None)
    LogSeries.objects.filter(origin__in=member_ids).update(group=F("origin"))


def with_members(groups: Iterable[LogGroup]) -> list[LogGroup]:
    """Adds to each what was merged into it. Call it once, on groups that will not be saved."""
    by_id = {group.pk: group for group in groups}
    for member in LogGroup.objects.filter(merged_into__in=by_id).order_by("last_seen"):
        group = by_id[member.merged_into_id or 0]
        # After a change of rule, a member takes the logs that were the group's own.
        if member.frame and member.frame == group.frame and member.last_seen >= group.last_seen:
            group.title = member.title or group.title
        group.logs += member.logs
        group.first_seen = min(group.first_seen, member.first_seen)
        group.last_seen = max(group.last_seen, member.last_seen)
        group.title, group.frame = group.title or member.title, group.frame or member.frame
        group.route = group.route if group.route == member.route else ""
    return list(by_id.values())


def _add_users(head_id: int, member_ids: Collection[int], *, sign: int) -> None:
    """A member keeps its own users, and the group that shows it has them too."""
    run_sql(__package__, "add_users", {"head": head_id, "members": id_array(member_ids), "sign": sign})
    users = AffectedUser.objects.filter(group=head_id)
    users.filter(logs__lte=0).delete()
    Triage.objects.filter(pk=head_id).update(users=users.count())
