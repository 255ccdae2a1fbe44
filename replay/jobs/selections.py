"""What a job was asked to send."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Self

import msgspec
from django.db.models import Max
from django.utils.translation import gettext as _
from msgspec.structs import replace

from errors.access.models import Application
from errors.core.problems import Invalid
from errors.logs.models import ErrorLog, LogRecovery
from errors.search.filters import LogFilter
from errors.search.matching import id_batches
from errors.vault.keyring import seal, unseal
from replay.models import Job, Operation
from replay.operations.listing import filtered

MOST_IDS = 100_000
BATCH = 2000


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
            if not 0 < len(given[0]) <= MOST_IDS:
                raise Invalid(_("Choose from 1 to %(most)s rows, or a filter.") % {"most": MOST_IDS})
            rows = (ErrorLog if self.log_ids else Operation).objects.filter(application=application)
            if missing := set(given[0]) - set(rows.filter(id__in=given[0]).values_list("id", flat=True)):
                raise Invalid(_("This application has nothing with the id %(id)s.") % {"id": min(missing)})
            return self
        parameters = dict(self.filter or {})
        limit = _limit(parameters.pop("limit")) if "limit" in parameters else self.limit
        pinned = None if self.filter is None else LogFilter.parse(parameters).pinned()
        filtered(application, self.operations or {})
        newest = (Operation if self.filter is None else ErrorLog).objects.aggregate(id=Max("id"))["id"]
        return replace(self, filter=pinned, limit=limit, up_to_id=self.up_to_id or newest or 0)

    def batches(self, application: Application) -> Iterator[tuple[int, list[int]]]:
        """How many logs each batch has, and their operations. An operation may come more than once."""
        if self.log_ids or self.filter is not None:
            for ids in self._log_batches(application):
                found = LogRecovery.objects.filter(log_id__in=ids).values_list("operation_id", flat=True)
                yield len(ids), list(found)
            return
        rows = filtered(application, self.operations or {}).order_by("id").values_list("id", "logs")
        if self.operation_ids:
            for ids in _in_batches(self.operation_ids):
                yield sum(logs for _, logs in rows.filter(id__in=ids)), ids
            return
        after = 0
        while batch := list(rows.filter(id__gt=after, id__lte=self.up_to_id)[:BATCH]):
            yield sum(logs for _, logs in batch), [operation_id for operation_id, _ in batch]
            after = batch[-1][0]

    def _log_batches(self, application: Application) -> Iterator[list[int]]:
        if self.filter is None:
            yield from _in_batches(self.log_ids or [])
            return
        batches = id_batches(application, LogFilter.parse(self.filter), up_to_id=self.up_to_id)
        for ids in [list(islice(chain.from_iterable(batches), self.limit))] if self.limit else batches:
            yield from _in_batches(ids)


def _limit(written: str) -> int:
    if not (re.fullmatch("[0-9]{1,9}", written) and 0 < int(written) <= MOST_IDS):
        raise Invalid(f"limit: Give a whole number from 1 to {MOST_IDS}.")
    return int(written)


def _in_batches(ids: list[int]) -> Iterator[list[int]]:
    ids = sorted(set(ids))
    return (ids[start : start + BATCH] for start in range(0, len(ids), BATCH))
