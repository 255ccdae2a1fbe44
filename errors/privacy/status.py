"""How much is kept, and whether retention keeps up."""

from dataclasses import dataclass
from datetime import date

from django.conf import settings

from errors.base.core.sql import database_bytes
from errors.base.vault.keyring import current_fingerprint
from errors.base.vault.rotation import older_keys
from errors.logs.partitions import partition_days
from errors.privacy.expiry import expired_days, feeds_behind


@dataclass(frozen=True)
class CareStatus:
    retention_days: int
    oldest_day: date | None
    # Days of logs that are past retention and still stored.
    overdue_days: int
    # Background readers that have yet to see the oldest of them.
    waiting_for: list[str]
    database_bytes: int
    key_fingerprint: str
    # Keys that may still seal something.
    older_keys: list[str]


def care_status() -> CareStatus:
    overdue = expired_days()
    return CareStatus(
        retention_days=settings.RETENTION_DAYS,
        oldest_day=min(partition_days(), default=None),
        overdue_days=len(overdue),
        waiting_for=feeds_behind(overdue[0]) if overdue else [],
        database_bytes=database_bytes(),
        key_fingerprint=current_fingerprint().hex(),
        older_keys=list(older_keys().values_list("pk", flat=True)),
    )
