"""A request on its way to a reader process, and what that process does with it."""

import copy
import io
import logging
import pickle
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from django.db import OperationalError, close_old_connections

from errors.base.access.models import Application
from errors.base.core.correlation import current_correlation_id
from errors.base.core.encodings import inflate
from errors.base.core.problems import Problem, TooLarge
from errors.base.web.responses import as_problem, crash
from errors.ingest.batches import Batch, Summary
from errors.ingest.intake import Kind, kind_named
from errors.ingest.isolating import store_usable
from errors.ingest.rules import Rules

# Gets the inflated body. Returns its batch, and whatever the answer needs besides the summary.
Read = Callable[[bytes], tuple[Batch, Any]]
# None when the body is too heavy for that reader, which has then done nothing with it.
Outcome = tuple[Summary, Any] | Problem | None

logger = logging.getLogger(__name__)


class Weight(NamedTuple):
    """A bound on what a body costs to read. Many tiny records or members cost more than their bytes do."""

    max_bytes: int
    max_separators: int

    def body_within(self, body: bytes, encoding: str) -> bytes | None:
        """The inflated body, or None when it is heavier than this."""
        # gzip ends with the inflated size.
        if max(len(body), int.from_bytes(body[-4:], "little") if encoding == "gzip" else 0) > self.max_bytes:
            return None
        try:
            plain = inflate(body, encoding, limit=self.max_bytes)
        except TooLarge:
            return None
        # Between them, these bytes part every record, member and element from the next. The last is
        # the tag with which OTLP's protobuf begins a record or an attribute's value.
        few = len(plain) - len(plain.translate(None, b",\n{\x12")) <= self.max_separators
        return plain if few else None


class Parcel(NamedTuple):
    # From `packed`.
    read: bytes
    chunks: list[bytes]
    encoding: str
    limit: int
    correlation_id: str


def packed(read: Read) -> bytes:
    """Takes a module-level function or a partial of one. Its Rules and Kinds travel by name."""
    file = io.BytesIO()
    _Packer(file).dump(read)
    return file.getvalue()


class _Packer(pickle.Pickler):
    def persistent_id(self, value: object) -> tuple[int, int] | str | None:
        if isinstance(value, Rules):
            return value.application_id, value.loaded_at
        return value.name if isinstance(value, Kind) else None


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, name: tuple[int, int] | str) -> Rules | Kind:
        return kind_named(name) if isinstance(name, str) else _rules_of(*name)


@lru_cache(maxsize=16)
def _rules_of(application_id: int, loaded_at: int) -> Rules:
    """Loaded again whenever the web process has loaded them again."""
    return Rules(Application.objects.get(pk=application_id))


def read_and_store(parcels: Sequence[Parcel], weight: Weight | None) -> list[Outcome]:
    """Stores them in one commit. Never raises."""
    close_old_connections()
    outcomes: list[Outcome] = [None] * len(parcels)
    batches, notes = {}, {}
    for place, parcel in enumerate(parcels):
        current_correlation_id.set(parcel.correlation_id)
        try:
            if (body := _body(parcel, weight)) is not None:
                batches[place], notes[place] = _Unpacker(io.BytesIO(parcel.read)).load()(body)
        except Exception as error:
            outcomes[place] = _problem(error)
    for place, stored in zip(batches, _stored(list(batches.values())), strict=True):
        outcomes[place] = stored if isinstance(stored, Problem) else (stored, notes[place])
    return outcomes


def _body(parcel: Parcel, weight: Weight | None) -> bytes | None:
    body = b"".join(parcel.chunks)
    if weight:
        return weight.body_within(body, parcel.encoding)
    parcel.chunks.clear()
    return inflate(body, parcel.encoding, limit=parcel.limit)


def _stored(batches: list[Batch]) -> Sequence[Summary | Problem]:
    try:
        return store_usable(batches) if batches else []
    except Exception as error:
        # After a lost connection the commit may have happened, so only a refusal is tried again.
        if len(batches) > 1 and not isinstance(error, OperationalError):
            return [_stored([batch])[0] for batch in batches]
        return [_problem(error)] * len(batches)


def _problem(error: Exception) -> Problem:
    problem = as_problem(error)
    if problem is None:
        logger.error("A request failed", exc_info=error)
    # A copy has no traceback, which would keep the body alive until the next garbage collection.
    return copy.copy(problem or crash())
