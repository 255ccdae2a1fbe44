"""The steps of an erasure, in order, and what they would change."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from errors.base.access.models import Application, AuditEntry
from errors.base.core.mentions import Mentions
from errors.base.core.personal_data import Place
from errors.base.core.sql import run_sql
from errors.ingest.models import QuarantinedRecord
from errors.ingest.quarantine import count_quarantined, search_quarantine
from errors.ingest.sources.files.uploads import open_uploads
from errors.privacy.audit_rows import count_audit_rows, search_audit
from errors.privacy.blanking import blank_logs, count_logs, unmask_user
from errors.privacy.erasers import Eraser, erasers
from errors.privacy.groups import clean_groups, count_groups
from errors.privacy.models import Erasure, Stage
from errors.reporting.opensearch.erasure import delete_documents
from errors.reporting.opensearch.forwarding import OPENSEARCH

WRITE_WAIT_SECONDS = 1
WRITE_POLL_SECONDS = 0.01


class Step(NamedTuple):
    # Stored with an erasure that has done it. Under a new name it is done again.
    name: str
    stage: Stage
    # Does one batch, and says whether there is more.
    run: Callable[[Erasure, Mentions], bool]


def steps() -> list[Step]:
    return [
        Step("logs", Stage.LOGS, blank_logs),
        Step("imports", Stage.IMPORTS, _imports),
        Step("groups", Stage.GROUPS, clean_groups),
        Step("quarantine", Stage.QUARANTINE, _quarantine),
        Step("audit", Stage.AUDIT, _audit),
        Step("open_writes", Stage.REST, _wait_for_writes),
        Step("masked_logs", Stage.REST, unmask_user),
        # Logs that came meanwhile go before the rest, so that nothing made from them is left behind.
        Step("late_logs", Stage.REST, blank_logs),
        Step("late_groups", Stage.REST, clean_groups),
        # One at a time, so that one's locks are not held through another's search.
        *(Step(eraser.place.value, Stage.REST, partial(_erase_place, eraser)) for eraser in erasers()),
        # Last, so that its outage holds up nothing in PostgreSQL.
        *([Step("opensearch", Stage.OPENSEARCH, _opensearch)] if OPENSEARCH.is_in_use else []),
    ]


def count_changes(application: Application, user: Mentions) -> dict[Place, int]:
    counts = {
        Place.LOGS: count_logs(application, user),
        Place.GROUPS: count_groups(application, user),
        Place.QUARANTINE: count_quarantined(application, user),
        Place.AUDIT: count_audit_rows(application, user),
        **{eraser.place: eraser.count(application, user) for eraser in erasers()},
    }
    return {place: counts[place] for place in Place}


def _imports(erasure: Erasure, user: Mentions) -> bool:
    """Waits for earlier uploads, which may hold the user in logs with no date and in refused records."""
    # Asked first: once an upload has ended, all its logs can be seen.
    earlier = open_uploads().filter(application=erasure.application, created_at__lte=erasure.requested_at)
    is_waiting = earlier.exists()
    return blank_logs(erasure, user) or is_waiting


def _quarantine(erasure: Erasure, user: Mentions) -> bool:
    searched, theirs = search_quarantine(erasure.application, user, erasure.after_id)
    QuarantinedRecord.objects.filter(pk__in=theirs).delete()
    return _searched(erasure, searched)


def _audit(erasure: Erasure, user: Mentions) -> bool:
    searched, changes = search_audit(erasure.application, user, erasure.after_id)
    for entry_id, values in changes.items():
        AuditEntry.objects.filter(pk=entry_id).update(**values)
    return _searched(erasure, searched)


def _searched(erasure: Erasure, ids: list[int]) -> bool:
    erasure.after_id = ids[-1] if ids else 0
    erasure.rows_done += len(ids)
    return bool(ids)


def _wait_for_writes(erasure: Erasure, user: Mentions) -> bool:
    """Waits for transactions that began before the erasure, whose logs are not visible yet."""
    deadline = time.monotonic() + WRITE_WAIT_SECONDS
    writes = set(run_sql(__package__, "open_writes"))
    while writes and time.monotonic() < deadline:
        time.sleep(WRITE_POLL_SECONDS)
        writes.intersection_update(run_sql(__package__, "open_writes"))
    return bool(writes)


def _erase_place(eraser: Eraser, erasure: Erasure, user: Mentions) -> bool:
    eraser.erase(erasure.application, user)
    return False


def _opensearch(erasure: Erasure, user: Mentions) -> bool:
    return delete_documents(erasure.application, user)
