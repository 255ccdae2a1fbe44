"""Totals by cause that only ever rise, as a Prometheus counter must."""

from collections.abc import Sequence
from datetime import timedelta

from errors.base.core.sql import run_sql
from errors.mobile.models import MobileLog

# How long a log of cause `app` waits for a server log before it is counted as it stands.
SERVER_LOG_WAIT = timedelta(minutes=2)


def add_to_totals(logs: Sequence[MobileLog]) -> None:
    if logs:
        applications, causes = [log.application_id for log in logs], [str(log.cause) for log in logs]
        run_sql(__package__, "add_to_totals", {"applications": applications, "causes": causes})
