"""Erases the stored mobile logs of a user."""

from collections.abc import Sequence
from itertools import chain

from django.db import transaction

from errors.base.access.models import Application
from errors.base.core.correlation import spellings
from errors.base.core.mentions import Mentions
from errors.base.core.personal_data import blank_values, scrubbed_columns
from errors.ingest.erased import unshared
from errors.logs.models import ErrorLog
from errors.mobile.blanking import blank
from errors.mobile.models import FACETS, FacetRollup, FacetValue, MobileLog
from errors.mobile.owners import QUOTING, belongs_to
from errors.mobile.rollups import roll_up
from errors.mobile.writing import lock_mobile_logs

BATCH = 500


def count_mobile_logs(application: Application, user: Mentions) -> int:
    server_logs = ErrorLog.objects.filter(application=application, user_id=user.user_id)
    theirs = list(server_logs.exclude(correlation_id="").values_list("correlation_id", flat=True).distinct())
    phones = MobileLog.objects.filter(application=application).values_list("correlation_id", flat=True)
    linked = chain.from_iterable(
        phones.filter(correlation_id__in=spellings(*theirs[start : start + BATCH]))
        for start in range(0, len(theirs), BATCH)
    )
    ids = unshared(application, user, set(linked))
    return len({*_correlated(application, user, ids), *_quoting(application, user)})


def erase_mobile_logs(application: Application, user: Mentions) -> None:
    _erase(application, user, _quoting(application, user))


@transaction.atomic
def erase_by_correlation(application: Application, user: Mentions, correlation_ids: set[str]) -> None:
    # Either this sees a log that is being stored, or its writer sees that the ids were erased.
    lock_mobile_logs()
    _erase(application, user, _correlated(application, user, correlation_ids))


def _correlated(application: Application, user: Mentions, correlation_ids: set[str]) -> list[int]:
    logs = MobileLog.objects.filter(application=application, correlation_id__in=correlation_ids)
    return [log.pk for log in logs.only("extra") if belongs_to(log, user, is_correlated=True)]


def _quoting(application: Application, user: Mentions) -> list[int]:
    logs = MobileLog.objects.filter(user.may_be_in(*QUOTING), application=application).only(*QUOTING)
    ids = list(logs.values_list("pk", flat=True))
    found = chain.from_iterable(
        logs.filter(pk__in=ids[start : start + BATCH]) for start in range(0, len(ids), BATCH)
    )
    return [log.pk for log in found if belongs_to(log, user)]


@transaction.atomic
def _erase(application: Application, user: Mentions, ids: list[int]) -> None:
    for start in range(0, len(ids), BATCH):
        lock_mobile_logs()
        logs = list(MobileLog.objects.filter(pk__in=ids[start : start + BATCH]))
        before = _facet_values(logs)
        roll_up(removed=logs)
        for log in logs:
            blank(log, user)
        roll_up(added=logs)
        MobileLog.objects.bulk_update(logs, [*blank_values(MobileLog), *scrubbed_columns(MobileLog)])
        for facet, value in before - _facet_values(logs):
            _forget_facet_value(application, facet, value)


def _facet_values(logs: Sequence[MobileLog]) -> set[tuple[str, str]]:
    return {(facet, getattr(log, facet)) for log in logs for facet in FACETS}


def _forget_facet_value(application: Application, facet: str, value: str) -> None:
    counts = FacetRollup.objects.filter(application=application, facet=facet, value=value)
    counts.filter(logs=0).delete()
    if not counts.exists():
        FacetValue.objects.filter(application=application, facet=facet, value=value).delete()
