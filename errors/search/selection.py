"""A filter, resolved against one application's data."""

from django.db.models import Q, QuerySet

from errors.base.access.models import Application
from errors.base.core.correlation import spellings
from errors.logs.clocks import MAX_CLOCK_LEAD
from errors.logs.models import NOTHING_LOST, ErrorLog, RecoveryState
from errors.logs.routes import path_of, without_prefix
from errors.search import series
from errors.search.conditions import Condition, Text
from errors.search.filters import LogFilter
from errors.search.pasted import is_one_id, pasted_id
from errors.search.query import parse_query
from errors.search.words import Phrase, fold


class Selection:
    def __init__(self, application: Application, log_filter: LogFilter) -> None:
        """Raises Invalid."""
        self.application = application
        self.filter = log_filter
        query = log_filter.parameters.get("q", "")
        self.pasted_id = pasted_id(application, query)
        terms: list[Condition | Text] = [self.pasted_id] if self.pasted_id else parse_query(query)
        self.texts = tuple(term for term in terms if isinstance(term, Text))
        has_window = bool(log_filter.since or log_filter.until)
        self.ignores_window = has_window and bool(self.pasted_id or is_one_id(application, terms))
        self.since = None if self.ignores_window else log_filter.since
        self.until = None if self.ignores_window else log_filter.until
        # Tests of a log's own columns: those that an index or a partition answers, and the others.
        self.row_test = Q(received_at__gte=log_filter.received_since) if log_filter.received_since else Q()
        self.scan_test = Q()
        # The replay states that are wanted, unless all are.
        self.states: set[str] | None = None
        self.series_test = Q()
        # Every match holds these, which lets the index rule logs out.
        self.phrases = [text.phrase for text in self.texts if not text.negated]
        # An index of the table itself leads straight to the few logs of an id.
        self.is_narrow = False
        for condition in (*log_filter.conditions, *(term for term in terms if isinstance(term, Condition))):
            self._add(condition)
        # None stands for every series.
        self.series_ids = self._series_ids(self.series_test) if self.series_test else None

    def _add(self, condition: Condition) -> None:
        if condition.field in series.FIELDS:
            self.series_test &= _signed(series.series_test(self.application, condition), condition)
        elif condition.field == "replay_state":
            before = set(RecoveryState.values) if self.states is None else self.states
            self.states = {state for state in before if (state in condition.values) != condition.negated}
        elif condition.field == "endpoint":
            self._add_endpoint(condition)
        else:
            self._add_id(condition)

    def _add_endpoint(self, condition: Condition) -> None:
        named, possible, logged = series.endpoint_tests(self.application, condition)
        if possible is None:
            self.series_test &= _signed(named, condition)
            return
        by_path = Q(series__among=self._series_ids(possible)) & logged
        self.scan_test &= _signed(Q(series__among=self._series_ids(named)) | by_path, condition)
        if not condition.negated:
            [value] = condition.values
            self.series_test &= named | possible
            path = without_prefix(path_of(value), self.application.path_prefix)
            self.phrases += [Phrase(fold(path), open_start=True), Phrase(fold(value.partition("?")[2]))]

    def _add_id(self, condition: Condition) -> None:
        starred = condition.loose and "*" in condition.values[0]
        field, values = condition.field, condition.values
        if field == "correlation_id" and not starred:
            values = tuple(spellings(*values))
        test = series.any_of(field, values, loose=starred)
        if starred and not condition.negated and "\\" not in (start := values[0].partition("*")[0]):
            self.phrases.append(Phrase(fold(start), open_end=True))
        if starred or condition.negated:
            self.scan_test &= _signed(test, condition)
        else:
            self.row_test &= test
            self.is_narrow = True

    def _series_ids(self, test: Q) -> list[int]:
        return list(series.series_of(self.application).filter(test).values_list("id", flat=True))

    def window(self) -> Q:
        """For any table with both of a log's times. The bound on receipt prunes partitions."""
        test = Q(application=self.application)
        if self.since:
            test &= Q(timestamp__gte=self.since, received_at__gte=self.since - MAX_CLOCK_LEAD)
        return test & Q(timestamp__lt=self.until) if self.until else test

    def in_series(self) -> Q:
        return Q() if self.series_ids is None else Q(series__among=self.series_ids)

    def indexed_rows(self) -> QuerySet[ErrorLog]:
        """Filtered only by what an index or a partition answers, which keeps one query within the budget."""
        return ErrorLog.objects.filter(self.window(), self.in_series(), self.row_test, self._in_states())

    def rows(self) -> QuerySet[ErrorLog]:
        """Everything but the texts, which a Checker decides."""
        return self.indexed_rows().filter(self.scan_test)

    def wants_unjoined(self) -> bool:
        """Whether a log that has not joined its operation yet may be in a wanted state."""
        return self.states is None or not self.states.isdisjoint(
            {RecoveryState.UNRECOVERED, RecoveryState.NOT_REPLAYABLE}
        )

    def _in_states(self) -> Q:
        if self.states is None:
            return Q()
        to_recover = Q(no_replay="") & ~Q(work_state__in=NOTHING_LOST)
        test = Q(recovery__state__in=sorted(self.states))
        if RecoveryState.UNRECOVERED in self.states:
            test |= Q(recovery__isnull=True) & to_recover
        if RecoveryState.NOT_REPLAYABLE in self.states:
            test |= Q(recovery__isnull=True) & ~to_recover
        return test


def _signed(test: Q, condition: Condition) -> Q:
    return ~test if condition.negated else test


def state_before_joining(no_replay: str, work_state: str) -> str:
    nothing_to_do = no_replay or work_state in NOTHING_LOST
    return (RecoveryState.NOT_REPLAYABLE if nothing_to_do else RecoveryState.UNRECOVERED).value
