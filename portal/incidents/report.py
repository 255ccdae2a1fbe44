"""Gathers a report. It holds no message, payload, path or user id, so a viewer may read it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings
from django.db.models import Count, Max, Min, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from errors.base.web.templatetags.errata import number
from errors.console.groups.summaries import heading, short_id
from errors.logs.models import LogGroup
from portal.incidents.outcomes import Outcomes, outcomes_of
from portal.incidents.scope import Scope
from portal.incidents.times import Span, first_action, first_alert, fix_times

GROUPS_LISTED = 20


class ReportedGroup(NamedTuple):
    id: int
    short_id: str
    heading: str
    service_name: str
    error_code: str
    logs: int
    fixed_at: datetime | None


@dataclass(frozen=True)
class Report:
    scope: Scope
    made_at: datetime
    logs: int
    # Those that have yet to join an operation.
    unsorted_logs: int
    outcomes: Outcomes
    # The largest of `group_count`.
    groups: list[ReportedGroup]
    group_count: int
    # Not counting those that are ignored or only noise.
    open_groups: int
    # These are None when it has not happened, or no log matches.
    began_at: datetime | None
    last_failure_at: datetime | None
    alerted_at: datetime | None
    first_action_at: datetime | None
    fixed_at: datetime | None
    notes: list[str]

    @property
    def noticed_at(self) -> datetime | None:
        return min(filter(None, (self.alerted_at, self.first_action_at)), default=None)


def report_on(scope: Scope) -> Report:
    now = timezone.now()
    by_series = scope.logs.values_list("series_id").annotate(
        Count("id"), Min("timestamp"), Max("timestamp"), Min("received_at")
    )
    own_spans = {series_id: Span(*span) for series_id, *span, _received_at in by_series}
    spans: dict[int, Span] = {}
    to_fix, told_of = set(), set()
    series = scope.series.filter(pk__any=own_spans).values_list(
        "pk", "group_id", "origin_id", "is_noise", "group__triage__is_ignored"
    )
    for pk, group_id, origin_id, is_noise, is_ignored in series:
        spans[group_id] = _joined(own_spans[pk], spans.get(group_id))
        told_of |= {group_id, origin_id}
        if not (is_noise or is_ignored):
            to_fix.add(group_id)
    fixes = fix_times(spans)
    began_at = min((span.first for span in spans.values()), default=None)
    fixed_at = max(fixes.values()) if fixes and to_fix <= fixes.keys() else None
    logs = sum(span.logs for span in spans.values())
    outcomes = outcomes_of(scope)
    unsorted = max(logs - outcomes.logs, 0)
    # A sender's clock may be a little ahead of ours.
    seen_from = began_at and min(began_at, *(received_at for *_span, received_at in by_series))
    return Report(
        scope,
        made_at=now,
        logs=logs,
        unsorted_logs=unsorted,
        outcomes=outcomes,
        groups=_largest(spans, fixes),
        group_count=len(spans),
        open_groups=len(to_fix - fixes.keys()),
        began_at=began_at,
        last_failure_at=max((span.last for span in spans.values()), default=None),
        alerted_at=seen_from and first_alert(scope, told_of, seen_from, fixed_at or now),
        first_action_at=seen_from and first_action(told_of, seen_from),
        fixed_at=fixed_at,
        notes=list(_notes(scope, unsorted, began_at or now)),
    )


def _joined(span: Span, other: Span | None) -> Span:
    if other is None:
        return span
    return Span(span.logs + other.logs, min(span.first, other.first), max(span.last, other.last))


def _largest(spans: dict[int, Span], fixes: dict[int, datetime]) -> list[ReportedGroup]:
    ids = sorted(spans, key=lambda pk: (-spans[pk].logs, pk))[:GROUPS_LISTED]
    groups = LogGroup.objects.defer("title").in_bulk(ids)
    return [
        ReportedGroup(
            pk,
            short_id(pk),
            heading(groups[pk]),
            groups[pk].service_name,
            groups[pk].error_code,
            spans[pk].logs,
            fixes.get(pk),
        )
        for pk in ids
    ]


def _notes(scope: Scope, unsorted: int, began_at: datetime) -> Iterator[str]:
    if scope.regressed_at:
        yield _("This group had been resolved before. The report starts where it failed again.")
    if unsorted:
        yield _("Logs not yet sorted into operations, and so not counted: %(count)s.") % {
            "count": number(unsorted)
        }
    kept_from = timezone.now() - timedelta(days=settings.RETENTION_DAYS)
    since = scope.selection.since
    in_window = Q(last_seen__gte=since) if since else Q()
    older = scope.series.filter(in_window, first_seen__lt=min(kept_from, began_at))
    if not scope.is_private and (since is None or since < kept_from) and older.exists():
        yield _("Earlier logs have passed their retention. The report covers what is kept.")
