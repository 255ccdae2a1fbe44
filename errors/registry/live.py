"""The codes in force. Ingest, replay and metrics follow the published release, never the draft."""

import msgspec

from errors.registry.models import Release


class PublishedCode(msgspec.Struct, frozen=True, kw_only=True):
    ui_component: str = ""
    allow_retry: bool = False
    # {"ru": {"title": ..., "message": ...}}
    texts: dict[str, dict[str, str]] = {}
    http_status: int | None = None
    # never, manual or automatic
    replay_policy: str = "manual"
    rolls_back: bool = False
    endpoints: list[str] = []
    exception_classes: list[str] = []
    # Slugs of business metrics.
    metrics: list[str] = []
    owner: str = ""
    runbook: str = ""


def live_codes(application_id: int) -> dict[str, PublishedCode]:
    releases = Release.objects.filter(application_id=application_id).order_by("-id")
    content = releases.values_list("content", flat=True).first()
    return msgspec.convert(content["codes"], dict[str, PublishedCode]) if content else {}
