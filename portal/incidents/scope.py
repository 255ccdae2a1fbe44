"""Which logs and operations a report is about."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import chain, islice

from django.db.models import Q, QuerySet, Sum
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.roles import Access, Permission
from errors.base.core.problems import Forbidden, Invalid
from errors.base.web.templatetags.errata import number
from errors.console.groups.models import Triage
from errors.logs.clocks import MAX_CLOCK_LEAD
from errors.logs.environments import EnvironmentFilter
from errors.logs.models import ErrorLog, LogGroup, LogRecovery, LogSeries, RecoveryState, Rollup
from errors.logs.partitions import day_bounds, partition_days
from errors.logs.rollups import covering
from errors.search.filters import TIMES, LogFilter
from errors.search.matching import position_batches
from errors.search.positions import at
from errors.search.selection import Selection

REPORTS = Access(view=Permission.VIEW, change=Permission.VIEW)
WITHOUT_A_FILTER = {"since": "24h"}
MAX_LOGS = 1_000_000
MAX_SEARCHED = 100_000


class Scope:
    """Takes the parameters of the list of logs. Without `environment` it is production, where there is one.

    A lone group is taken from its latest regression, unless a time is given.
    """

    def __init__(self, actor: Actor, parameters: Mapping[str, str]) -> None:
        actor.require(REPORTS.view)
        self.application = actor.application
        given = dict(parameters)
        asked_environment = given.pop("environment", None)
        log_filter = LogFilter.parse(given or WITHOUT_A_FILTER)
        self.group = _lone_group(actor, log_filter)
        self.regressed_at = None
        if self.group and not (log_filter.since or log_filter.until):
            self.regressed_at = (
                Triage.objects.filter(pk=self.group.merged_into_id or self.group.pk)
                .values_list("regressed_at", flat=True)
                .first()
            )
        if self.regressed_at:
            log_filter = LogFilter.parse(given | {"since": self.regressed_at.isoformat()})
        self.selection = selection = _allowed_selection(actor, log_filter)
        self.is_private = _is_private(selection)
        series = LogSeries.objects.filter(selection.series_test, application=self.application)
        self.environment = EnvironmentFilter.of(
            asked_environment, series.values_list("environment", flat=True).distinct()
        )
        self.series = series.filter(self.environment.test("environment"))
        if self.environment.hidden:
            selection.series_ids = list(self.series.values_list("pk", flat=True))
        self.logs = self._logs()

    def recoveries(self) -> QuerySet[LogRecovery]:
        """Where the logs' own columns do not matter, it includes held requests whose logs have expired."""
        selection = self.selection
        of_stored_logs = LogRecovery.objects.filter(log_id__in=self.logs.values("id"))
        if self.is_private or selection.row_test:
            return of_stored_logs
        states = RecoveryState.values if selection.states is None else sorted(selection.states)
        window = Q(timestamp__gte=selection.since) if selection.since else Q()
        window &= Q(timestamp__lt=selection.until) if selection.until else Q()
        rows = LogRecovery.objects.filter(
            selection.in_series(), window, application=self.application, state__in=states
        )
        if not (self.group and (days := partition_days())):
            return rows
        # Only logs have an index by series, so the window is read only where they have expired.
        kept_from = day_bounds(days[0])[0]
        expired = rows.filter(received_at__lt=kept_from, timestamp__lt=kept_from + MAX_CLOCK_LEAD)
        return of_stored_logs.union(expired, all=True)

    def log_parameters(self) -> dict[str, str]:
        """For the list of the same logs."""
        own, narrower = self.selection.filter.pinned(), self.environment.log_parameters()
        query = " ".join(filter(None, (own.get("q"), narrower.get("q"))))
        return own | narrower | ({"q": query} if query else {})

    def _logs(self) -> QuerySet[ErrorLog]:
        selection = self.selection
        if selection.texts:
            found = list(islice(chain.from_iterable(position_batches(selection)), MAX_SEARCHED + 1))
            _refuse_more(len(found), MAX_SEARCHED)
            return ErrorLog.objects.filter(at(found))
        if not selection.is_narrow:
            rollups = Rollup.objects.filter(
                covering(selection.since, selection.until),
                selection.in_series(),
                application=self.application,
            )
            _refuse_more(rollups.aggregate(logs=Sum("logs", default=0))["logs"], MAX_LOGS)
        # A group has few series, so their index is quicker than reading the whole window.
        return selection.rows().filter(Q(series__any=selection.series_ids) if self.group else Q())


def _is_private(selection: Selection) -> bool:
    """Whether its answer would confirm a guess about a message or a user."""
    return bool(selection.texts or selection.scan_test or selection.is_narrow)


def _allowed_selection(actor: Actor, log_filter: LogFilter) -> Selection:
    if Permission.READ_LOGS in actor.permissions:
        return Selection(actor.application, log_filter)
    # A search that cannot be read is no mistake if it is a stored id, so its error would tell too.
    with suppress(Invalid):
        if not _is_private(selection := Selection(actor.application, log_filter)):
            return selection
    raise Forbidden(_("Only those who may read logs can have a report on words, ids or paths."))


def _lone_group(actor: Actor, log_filter: LogFilter) -> LogGroup | None:
    if log_filter.parameters.keys() - set(TIMES) != {"group"}:
        return None
    [condition] = log_filter.conditions
    return actor.get(LogGroup.objects.all(), pk=condition.values[0]) if len(condition.values) == 1 else None


def _refuse_more(logs: int, most: int) -> None:
    if logs > most:
        advice = _("This report may cover %(most)s logs at most. Choose a shorter time or a narrower filter.")
        raise Invalid(advice % {"most": number(most)})
