"""A row is stored only if its key gets a receipt in the same transaction.

Erasure leaves receipts alone: they are keyed hashes, and keep a re-sent log out.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import wraps
from typing import Any

from django.db import transaction

from errors.base.core.prepared import run_prepared
from errors.base.core.sql import load_sql
from errors.ingest.intake import Row, Write

# Defines `seen` from `offered`.
SEEN = load_sql(__package__, "seen")
OFFERED_KEYS = "SELECT key::uuid FROM string_to_table(%(keys)s, ',') AS key"


def receipt_parameters(rows: Sequence[Row], received_at: datetime) -> dict[str, Any]:
    return {"keys": ",".join([row.key.hex() for row in rows if row.key]), "received_at": received_at}


def when_new(write: Callable[[Sequence[Any]], None]) -> Write:
    """From a function that stores whatever it is given."""

    @wraps(write)
    @transaction.atomic(savepoint=False)
    def claim_and_write(rows: Sequence[Row], received_at: datetime) -> set[bytes]:
        claim = f"WITH offered AS ({OFFERED_KEYS}), {SEEN} SELECT key FROM seen"
        seen = {key for (key,) in run_prepared(claim, receipt_parameters(rows, received_at))}
        if new := [row for row in rows if row.key not in seen]:
            write(new)
        return seen

    return claim_and_write
