"""What a job was asked to send."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple, Self

import msgspec
from django.db.models import Max
from django.utils.translation import gettext as _
from msgspec.structs import replace

from errors.base.access.models import Application
from errors.base.core.problems import Invalid
from errors.base.vault.keyring import seal, unseal
from errors.logs.models import ErrorLog, LogRecovery
from errors.search import matching
from errors.search.filters import LogFilter
from errors.search.positions import Position
from errors.search.selection import Selection as Search
from replay.models import Job, Operation
from replay.operations.listing import checked_filter, filtered
from replay.operations.upgrading import upgrade_these

MAX_IDS = 100_000
BATCH = 2000
_BY_KIND = re.compile(r"(?<![\w-])(group|exception_class)[=:]\w|state=nothing_lost")


class Step(NamedTuple):
    """A bounded part of the set, which may be empty. An operation may come in more than one."""

    logs: int
    operation_ids: list[int]
    # Where to go on from, or empty after the last step.
    cursor: str


class Selection(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Exactly one of the first four."""

    log_ids: list[int] | None = None
    # The parameters of the list of logs.
    filter: dict[str, str] | None = None
    operation_ids: list[int] | None = None
    # The parameters of the list of operations.
    operations: dict[str, str] | None = None
    # The newest log or operation at preview. What arrives later is not in the job.
    up_to_id: int = 0
    # The filter's `limit`: only this many of its newest logs.
    limit: int | None = None

    @staticmethod
    def of(job: Job) -> "Selection":
        return msgspec.json.decode(unseal(job.selection), type=Selection)

    def sealed(self) -> bytes:
        return seal(msgspec.json.encode(self))

    def frozen(self, application: Application) -> Self:
        """Raises Invalid."""
        given = [
            each
            for each in (self.log_ids, self.filter, self.operation_ids, self.operations)
            if each is not None
        ]
        if len(given) != 1:
            raise Invalid(_("Give exactly one of filter, log_ids, operations and operation_ids."))
        if isinstance(given[0], list):
            if not 0 < len(given[0]) <= MAX_IDS:
                raise Invalid(_("Choose from 1 to %(most)s rows, or a filter.") % {"most": MAX_IDS})
            rows = (ErrorLog if self.log_ids else Operation).objects.filter(application=application)
            if missing := set(given[0]) - set(rows.filter(id__any=given[0]).values_list("id", flat=True)):
                raise Invalid(_("This application has nothing with the id %(id)s.") % {"id": min(missing)})
            return self
        parameters = dict(self.filter or {})
        limit = _limit(parameters.pop("limit")) if "limit" in parameters else self.limit
        pinned = (
            None if self.filter is None else Search(application, LogFilter.parse(parameters)).filter.pinned()
        )
        checked_filter(application, self.operations or {})
        newest = (Operation if self.filter is None else ErrorLog).objects.aggregate(id=Max("id"))["id"]
        return replace(self, filter=pinned, limit=limit, up_to_id=self.up_to_id or newest or 0)

    def steps(self, application: Application, *, after: str, logs_so_far: int) -> Iterator[Step]:
        """`after` is an earlier step's cursor, or empty to begin."""
        if self.filter is not None:
            search = Search(application, LogFilter.parse(self.filter))
            return self._search_steps(search, Position.of_cursor(after or None), logs_so_far)
        return self._id_steps(application, int(after or 0))

    def names(self, operation: Operation) -> bool:
        """Whether it asks for failures of this kind in particular, and not for all of some time or place."""
        written = " ".join(
            f"{name}={value}" for name, value in (self.filter or self.operations or {}).items()
        )
        by_kind = any(code and code in written for code in operation.error_codes) or _BY_KIND.search(written)
        return bool(self.log_ids or self.operation_ids or by_kind)

    def searched_to(self, cursor: str) -> datetime | None:
        """A filter's logs are collected newest first."""
        position = Position.of_cursor(cursor or None) if self.filter is not None else None
        return position.timestamp if position else None

    def _search_steps(self, search: Search, after: Position | None, found: int) -> Iterator[Step]:
        for matches, reached in matching.steps(search, after, BATCH):
            ids = [match.id for match in matches if match.id <= self.up_to_id]
            if self.limit and found + len(ids) >= self.limit:
                yield _step_of_logs(ids[: self.limit - found], "")
                return
            found += len(ids)
            yield _step_of_logs(ids, reached.cursor() if reached else "")

    def _id_steps(self, application: Application, after: int) -> Iterator[Step]:
        operations = filtered(application, self.operations or {})
        chosen = sorted(set(self.log_ids or self.operation_ids or ()))
        while True:
            if chosen:
                ids = chosen[bisect_right(chosen, after) :][:BATCH]
            else:
                rest = operations.filter(id__gt=after, id__lte=self.up_to_id).order_by("id")
                ids = list(rest.values_list("id", flat=True)[:BATCH])
            cursor = str(ids[-1]) if len(ids) == BATCH else ""
            if self.log_ids:
                yield _step_of_logs(ids, cursor)
            else:
                yield Step(
                    sum(operations.filter(id__any=set(ids)).values_list("logs", flat=True)), ids, cursor
                )
            if not cursor:
                return
            after = ids[-1]


def _step_of_logs(ids: list[int], cursor: str) -> Step:
    joined = LogRecovery.objects.filter(log_id__any=set(ids)).values_list("operation_id", flat=True)
    # Upgrading may split an operation, and every part that has a chosen log belongs in the job.
    split = upgrade_these(list(joined))
    return Step(len(ids), list(joined.all() if split else joined), cursor)


def _limit(written: str) -> int:
    if not (re.fullmatch("[0-9]{1,9}", written) and 0 < int(written) <= MAX_IDS):
        raise Invalid(f"limit: Give a whole number from 1 to {MAX_IDS}.")
    return int(written)
