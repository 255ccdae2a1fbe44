"""Quarantines a record that was read well but that PostgreSQL refuses, so that its neighbours are stored."""

import copy
import logging
from collections.abc import Iterator, Sequence
from contextlib import nullcontext

from django.db import connection, transaction
from django.utils.translation import gettext_noop

from errors.base.core.failures import cause_of, is_outage
from errors.ingest.batches import Batch, Summary, store
from errors.ingest.reasons import template

UNWRITABLE = template(gettext_noop("Errata could not store the record (%(cause)s)."))
# Past this many trial writes for one batch, a part that fails is quarantined whole.
MAX_TRIALS = 500

logger = logging.getLogger(__name__)


def store_usable(batches: Sequence[Batch]) -> list[Summary]:
    """Like `store`. Raises only what is no single record's fault."""
    try:
        with transaction.atomic() if connection.in_atomic_block else nullcontext():
            return store(batches)
    except Exception as error:
        if is_outage(error):
            raise
        logger.error("Storing records raised %s", cause_of(error))
    refuse_unwritable(batches)
    return store(batches)


def refuse_unwritable(batches: Sequence[Batch]) -> None:
    """Moves each row that cannot be stored to its batch's refused records. Stores nothing."""
    if _trial(batches):
        for batch in batches:
            _refuse_in(batch)


def _refuse_in(batch: Batch) -> None:
    causes = dict(_unwritable(batch))
    for place, cause in causes.items():
        index, raw = batch.origins[place]
        batch.refused.append((index, UNWRITABLE % {"cause": cause}, raw))
    batch.refused.sort()
    batch.rows = [row for place, row in enumerate(batch.rows) if place not in causes]
    batch.origins = [origin for place, origin in enumerate(batch.origins) if place not in causes]


def _unwritable(batch: Batch) -> Iterator[tuple[int, str]]:
    parts, trials = [range(len(batch.rows))], 0
    while parts:
        part = parts.pop()
        trials += 1
        if not (cause := _trial([_part_of(batch, part)])):
            continue
        if len(part) > 1 and trials < MAX_TRIALS:
            parts += [part[len(part) // 2 :], part[: len(part) // 2]]
        else:
            yield from ((place, cause) for place in part)


def _part_of(batch: Batch, places: range) -> Batch:
    part = copy.copy(batch)
    part.rows, part.refused = batch.rows[places.start : places.stop], []
    part.origins = batch.origins[places.start : places.stop]
    return part


def _trial(batches: Sequence[Batch]) -> str:
    """Stores the batches and undoes it. Returns the cause of a refusal."""
    try:
        with transaction.atomic():
            store(batches)
            connection.check_constraints()
            transaction.set_rollback(True)
    except Exception as error:
        if is_outage(error):
            raise
        return cause_of(error)
    return ""
