"""Blanks a mobile log in memory: a stored one for an erasure, or one that arrives after its user's."""

from collections.abc import Sequence

from errors.base.core.mentions import Mentions, possible_ids
from errors.base.core.personal_data import blank_values, scrubbed_columns
from errors.ingest.erased import IdKind, erased_times, latest_erasure
from errors.mobile.models import MobileLog
from errors.mobile.owners import QUOTING, belongs_to, named_user


def blank(log: MobileLog, user: Mentions) -> None:
    for name, value in blank_values(MobileLog).items():
        setattr(log, name, value)
    for name in scrubbed_columns(MobileLog):
        setattr(log, name, user.replace_in_route(getattr(log, name), own=True))


def blank_erased(logs: Sequence[MobileLog]) -> None:
    """Those that are an erased user's, and dated before the erasure."""
    latest = latest_erasure()
    old = [(log, _possible_users(log)) for log in logs if log.timestamp <= latest]
    users = erased_times(IdKind.USER, ((log.application_id, each) for log, ids in old for each in ids))
    requests = erased_times(IdKind.CORRELATION, ((log.application_id, log.correlation_id) for log, _ in old))
    for log, ids in old:
        request_erased_at = requests.get((log.application_id, log.correlation_id))
        is_correlated = request_erased_at is not None and log.timestamp <= request_erased_at
        erased = [
            Mentions(each)
            for each in ids
            if (at := users.get((log.application_id, each))) and log.timestamp <= at
        ]
        # Mentions("") stands for the erased user whose correlation id it has, who is no longer known.
        for user in [
            each for each in [*erased, Mentions("")] if belongs_to(log, each, is_correlated=is_correlated)
        ]:
            blank(log, user)


def _possible_users(log: MobileLog) -> set[str]:
    owner = named_user(log.extra)
    return {owner} if owner else possible_ids("\n".join(getattr(log, name) for name in QUOTING))
