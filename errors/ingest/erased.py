"""Remembers who was erased, as keyed hashes, so that their older records are erased when they arrive.

The hashes are under the application's own key, which a key rotation seals again and does not change.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from django.db.models import Max

from errors.base.access.models import Application
from errors.base.core.correlation import spellings
from errors.base.core.extensions import ExtensionPoint
from errors.base.core.mentions import Mentions
from errors.base.core.sql import run_sql
from errors.base.core.times import EPOCH
from errors.ingest.models import ErasedId
from errors.ingest.rules import Rules
from errors.logs.models import ErrorLog

# By an application's id and the erased id.
ErasedTimes = dict[tuple[int, str], datetime]

# Each is told of correlation ids that have turned out to be an erased user's. Mobile logs listen here.
CORRELATION_ERASERS: ExtensionPoint[Callable[[Application, Mentions, set[str]], None]] = ExtensionPoint(
    "erasers of related logs"
)


class IdKind(StrEnum):
    """The values are part of stored hashes."""

    USER = "erasure"
    CORRELATION = "erased correlation"


def id_digest(rules: Rules, kind: IdKind, text: str) -> UUID:
    return UUID(bytes=rules.digest(kind, text))


def remember_erased(application: Application, kind: IdKind, texts: Iterable[str], *, at: datetime) -> None:
    rules = Rules(application)
    digests = [id_digest(rules, kind, text) for text in texts]
    run_sql(__package__, "remember_erased", {"digests": digests, "at": at})


def latest_erasure() -> datetime:
    """A record dated after this needs no check."""
    latest: datetime | None = ErasedId.objects.aggregate(at=Max("erased_at"))["at"]
    return latest or EPOCH


def erased_times(kind: IdKind, ids: Iterable[tuple[int, str]]) -> ErasedTimes:
    """When each was erased, for those that were. Takes pairs of an application's id and a text."""
    by_application = defaultdict(set)
    for application_id, text in ids:
        by_application[application_id].add(text)
    if not by_application:
        return {}
    wanted = {
        id_digest(rules, kind, text): (rules.application_id, text)
        for rules in map(Rules, Application.objects.filter(pk__in=by_application))
        for text in by_application[rules.application_id]
    }
    found = run_sql(__package__, "erased_times", {"digests": ",".join([digest.hex for digest in wanted])})
    return {wanted[digest]: erased_at for digest, erased_at in found}


def unshared(application: Application, user: Mentions, correlation_ids: Collection[str]) -> set[str]:
    """A correlation id is not always unique. One that another user's log has too proves nothing."""
    ids = spellings(*correlation_ids) - {""}
    others = ErrorLog.objects.filter(application=application, correlation_id__in=ids)
    shared = others.exclude(user_id__in=["", user.user_id]).values_list("correlation_id", flat=True)
    return ids - spellings(*shared.distinct())


def erase_correlated(
    application: Application, user: Mentions, correlation_ids: Collection[str], *, at: datetime
) -> None:
    """Erases what shares a correlation id with the user's logs, now and when it arrives."""
    if ids := unshared(application, user, correlation_ids):
        remember_erased(application, IdKind.CORRELATION, ids, at=at)
        for erase in CORRELATION_ERASERS:
            erase(application, user, ids)
