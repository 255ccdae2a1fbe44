"""The codes in force. Ingest, replay and metrics follow the published release, never the draft."""

from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from errors.registry.content import Content, PublishedCode
from errors.registry.models import Release

__all__ = ["Published", "PublishedCode", "live_codes", "live_content", "live_release", "live_version"]


class Published(NamedTuple):
    version: str
    published_at: datetime
    content: Content


@lru_cache(maxsize=32)
def published(release_id: int, published_at: datetime) -> Published:
    """A release never changes. The time is in the key because a restored database gives out ids again."""
    version, content = Release.objects.values_list("version", "content").get(pk=release_id)
    return Published(version, published_at, Content.load(content))


def live_release(application_id: int) -> Published | None:
    """Costs one index look-up."""
    releases = Release.objects.filter(application_id=application_id).order_by("-id")
    newest = releases.values_list("id", "published_at").first()
    return published(*newest) if newest else None


def live_content(application_id: int) -> Content:
    release = live_release(application_id)
    return release.content if release else Content()


def live_codes(application_id: int) -> dict[str, PublishedCode]:
    """Shared with other callers: do not change it."""
    return live_content(application_id).codes


def live_version(application_id: int) -> str | None:
    release = live_release(application_id)
    return release.version if release else None
