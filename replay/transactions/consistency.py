"""Checks that operations, jobs and attempts agree. Alerts and the dashboard show what it finds."""

import logging
from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from errors.base.access.models import Application
from errors.base.core.sql import run_sql
from replay.models import ConsistencyCheck

LOOK_BACK = timedelta(days=1)
# The sweep gets this long to notice an expired lease.
GRACE = timedelta(minutes=1)

logger = logging.getLogger(__name__)

CHECKS = {
    "missing_attempt": _("Operations whose sends and attempt rows differ"),
    "wrong_counts": _("Jobs whose counts do not add up"),
    "overdue": _("Operations that are still sending long after their lease"),
    "unreserved": _("Operations that wait for a job that does not hold them"),
    "delivered_twice": _("Operations that were delivered twice"),
}


class Finding(NamedTuple):
    """`check` is a key of CHECKS. `examples` are ids of jobs or operations, as its text says."""

    check: str
    total: int
    examples: list[int]

    def __str__(self) -> str:
        return f"{CHECKS[self.check]}: {self.total} ({', '.join(map(str, self.examples))})"


def check_consistency(application: Application, *, now: datetime | None = None) -> list[Finding]:
    now = now or timezone.now()
    window = {"application_id": application.pk, "since": now - LOOK_BACK, "overdue_before": now - GRACE}
    findings = [Finding(*row) for row in run_sql(__package__, "check_consistency", window)]
    for finding in findings:
        logger.error("The replay records of %s are inconsistent. %s", application.slug, finding)
    found = {"checked_at": now, "findings": [finding._asdict() for finding in findings]}
    ConsistencyCheck.objects.update_or_create(application=application, defaults=found)
    return findings
