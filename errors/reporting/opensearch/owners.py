"""Whose a log is, as erasure sees it. A document must say so itself, since it outlives the log."""

from collections.abc import Callable, Sequence

from errors.base.core.extensions import ExtensionPoint
from errors.base.masking import MASK
from errors.ingest.rules import Rules
from errors.logs.models import ErrorLog
from errors.logs.originals import unseal_original

# Given logs that replays caused, each says by a log's id whose request was replayed.
REPLAYED_USERS: ExtensionPoint[Callable[[Sequence[ErrorLog]], dict[int, str]]] = ExtensionPoint(
    "users of replayed requests"
)


def owners_of(logs: Sequence[ErrorLog]) -> dict[int, str]:
    """By the log's id. Empty for a log that is nobody's."""
    owners = {log.id: _named_user(log) for log in logs}
    if unnamed := [log for log in logs if log.replay_id and not log.user_id]:
        for users_of in REPLAYED_USERS:
            owners |= users_of(unnamed)
    return owners


def user_hash(rules: Rules, user_id: str) -> str:
    return rules.digest("forwarded user", user_id).hex() if user_id else ""


def _named_user(log: ErrorLog) -> str:
    return unseal_original(log.original).user_id if log.user_id == MASK and log.original else log.user_id
