"""Which of a service's releases came before the one with a fix."""

import re
from collections.abc import Collection
from datetime import datetime

from django.db.models import Min

from errors.logs.models import LogSeries

# Stands for a release that has no name yet. It is never seen, so everything seen so far is older.
NEXT = "next"

_VERSION = re.compile(r"(?:.*@|[^\d]*)(\d{1,18}(?:\.\d{1,18})+)(.*)")
_is_preview = re.compile(r"[-.]?(?:alpha|beta|rc|pre|dev|snapshot|[ab]\d)", re.IGNORECASE).match


def older_releases(
    group_id: int, releases: Collection[str], environments: Collection[str], *, fix: str, fixed_at: datetime
) -> set[str]:
    """Version numbers are compared. Other names, such as commits, go by when each first failed anywhere in
    the group's services. One that cannot be placed is not older, so its failure is heard.
    """
    verdicts = {release: is_older(release, fix) for release in releases if release}
    older = {release for release, verdict in verdicts.items() if verdict}
    if unplaced := [release for release, verdict in verdicts.items() if verdict is None]:
        own = LogSeries.objects.filter(group=group_id)
        series = LogSeries.objects.filter(
            application__in=own.values("application"),
            service_name__in=own.values("service_name"),
            environment__in=environments,
            release__in=[*unplaced, fix],
        )
        firsts: dict[str, datetime] = dict(series.values_list("release").annotate(Min("first_seen")))
        bound = min(firsts.get(fix, fixed_at), fixed_at)
        older |= {release for release in unplaced if firsts.get(release, bound) < bound}
    return older


def is_older(release: str, fix: str) -> bool | None:
    """None when the names do not say."""
    one, other = _VERSION.fullmatch(release), _VERSION.fullmatch(fix)
    if not (one and other):
        return False if release == fix else None
    if _numbers(one[1]) != _numbers(other[1]):
        return _numbers(one[1]) < _numbers(other[1])
    if not other[2] or one[2] == other[2]:
        return bool(_is_preview(one[2])) and not other[2]
    return False if not one[2] and _is_preview(other[2]) else None


def _numbers(version: str) -> list[int]:
    numbers = [int(part) for part in version.split(".")]
    while numbers and not numbers[-1]:
        numbers.pop()
    return numbers
