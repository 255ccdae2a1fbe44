"""Carries groups over a change of the grouping rule, with their state and without an alert.

Each stored group's newest logs are grouped again, which says where its bug will come next. When it does,
the new group is merged into the former one. Another bug that the former one held gets a group of its own, and
a copy of the state.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import Max, Min, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from errors.base.core.sql import id_array, run_sql
from errors.console.groups.members import attach, lock_groups
from errors.console.groups.models import (
    DECISIONS,
    EventKind,
    FormerGroup,
    GroupEvent,
    Status,
    locked_rows,
    save_rows,
)
from errors.console.groups.summaries import short_id
from errors.logs.grouping import GROUPED_BY, by_message, stored_bug
from errors.logs.models import ErrorLog, LogGroup, Source

GROUP_BATCH = 50
SAMPLED_SERIES = 10
SAMPLED_LOGS = 40


@transaction.atomic
def find_successors() -> bool:
    """Returns whether there was any work. The feed must not be read until there is none."""
    waiting = FormerGroup.objects.filter(successor_id=None).select_for_update()
    if not (batch := dict(waiting.order_by("pk").values_list("pk", "group")[:GROUP_BATCH])):
        return False
    found: dict[int, Counter[int]] = {group_id: Counter() for group_id in batch.values()}
    limits = {"groups": id_array(found), "series": SAMPLED_SERIES, "logs": SAMPLED_LOGS}
    from_sentry = set()
    for group_id, source, *columns in run_sql(__package__, "sample_logs", limits):
        if (successor := stored_bug(dict(zip(GROUPED_BY, columns, strict=True))).id) != group_id:
            found[group_id][successor] += 1
        if source == Source.SENTRY:
            from_sentry.add(group_id)
    FormerGroup.objects.filter(pk__in=batch).delete()
    foretold = [
        FormerGroup(group_id=group_id, successor_id=successor, is_main=place == 0)
        for group_id, successors in found.items()
        for place, (successor, _) in enumerate(successors.most_common())
    ]
    # These are found by the id that rule 1 gives a new log. They have no trace left to go by, or were stored
    # without Sentry's fingerprint and its marks on library frames.
    by_old_id = [
        FormerGroup(group_id=pk, successor_id=pk, is_main=True)
        for pk, successors in found.items()
        if not successors or pk in from_sentry
    ]
    FormerGroup.objects.bulk_create(foretold + by_old_id)
    return True


def carry_over(logs: QuerySet[ErrorLog]) -> None:
    """Finds the former groups of those that these logs have just started."""
    if not FormerGroup.objects.exists():
        return
    unseen = logs.filter(group__triage__appeared_at=None, group__merged_into=None).order_by()
    firsts = logs.filter(
        id__in=list(unseen.values("group").annotate(first=Min("id")).values_list("first", flat=True))
    )
    started = {
        log["group"]: (log["application_id"], _old_ids(log) - {log["group"]})
        for log in firsts.values("group", "source", *GROUPED_BY).iterator(100)
    }
    known = FormerGroup.objects.filter(
        successor_id__in=set(started).union(*(old_ids for _, old_ids in started.values()))
    )
    by_successor: dict[int | None, list[FormerGroup]] = defaultdict(list)
    for former in known:
        by_successor[former.successor_id].append(former)
    if not by_successor:
        return
    lock_groups([*started, *known.values_list(Coalesce("group__merged_into", "group"), flat=True)])
    for pk, (application_id, old_ids) in started.items():
        formers = by_successor.pop(pk, [])
        for old_id in old_ids - {former.group_id for former in formers if not former.is_main}:
            formers += by_successor.pop(old_id, [])
        if formers := [former for former in formers if former.group_id != pk]:
            _succeed(application_id, pk, formers, old_ids)
            FormerGroup.objects.filter(pk__in=[former.pk for former in formers]).delete()


def _old_ids(log: Mapping[str, Any]) -> set[int]:
    """Where rule 1 would have put it. Fewer of Sentry's events had a service then."""
    services = {log["service_name"], ""} if log["source"] == Source.SENTRY else {log["service_name"]}
    return {
        by_message(log["application_id"], {**log, "service_name": name}, log["route"]).id for name in services
    }


def _succeed(application_id: int, group_id: int, formers: list[FormerGroup], old_ids: set[int]) -> None:
    main = [former.group_id for former in formers if former.is_main]
    shown = LogGroup.objects.filter(pk__in=main or [former.group_id for former in formers])
    ids = set(shown.values_list(Coalesce("merged_into", "pk"), flat=True)) - {group_id}
    if not ids:
        return
    rows = {row.pk: row for row in locked_rows(dict.fromkeys([group_id, *ids], application_id))}
    lead = rows[_most_cared_for(ids, old_ids)]
    own = rows[group_id]
    for name in DECISIONS:
        setattr(own, name, getattr(lead, name))
    still_open = LogGroup.objects.filter(pk__in=[pk for pk in ids if not rows[pk].resolved_at])
    if lead.resolved_at and still_open.filter(last_seen__gt=lead.resolved_at).exists():
        # The bug went on in another group, so this log is no regression.
        heir = lead if main else own
        heir.status, heir.resolved_at, heir.resolved_in, heir.late_logs = Status.OPEN, None, "", 0
    if main:
        lead.absorb(rows.values())
        attach(lead.pk, rows.keys() - {lead.pk})
        names = LogGroup.objects.values("exception_class", "frame").get(pk=group_id)
        LogGroup.objects.filter(pk=lead.pk, frame="").update(**names)
    save_rows([own, lead], *DECISIONS)
    GroupEvent.objects.create(
        application_id=application_id,
        group_id=lead.pk if main else group_id,
        kind=EventKind.MERGED if main else EventKind.SPLIT,
        at=timezone.now(),
        text=" ".join(map(short_id, sorted(rows.keys() - {lead.pk}) if main else [lead.pk])),
    )


def _most_cared_for(ids: set[int], old_ids: set[int]) -> int:
    """Of those that someone has worked on, the one that the log would have joined, else the latest."""
    events = GroupEvent.objects.filter(group__in=ids).exclude(actor="")
    latest = dict(events.values_list("group").annotate(Max("id")))
    return max(ids, key=lambda pk: (pk in latest, pk in old_ids, latest.get(pk, 0), pk))
