"""Probes targets and remembers what it found."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from django.utils import timezone

from errors.base.access.actors import Actor
from errors.base.core.text import clean
from replay.models import Target
from replay.targets.transports import probe, transport_of
from replay.transport.outcomes import Health

MAX_PROBE_SECONDS = 5


def check_target(actor: Actor, target_id: int) -> Target:
    actor.require(Target.access.change)
    target = actor.get(Target.objects.all(), pk=target_id)
    probe_targets([target])
    return target


def probe_targets(targets: Sequence[Target]) -> None:
    """All at once, so that any number of hanging targets cost one timeout. Call it outside a transaction."""
    transports = [
        replace(transport_of(target), timeout_seconds=min(target.timeout_seconds, MAX_PROBE_SECONDS))
        for target in targets
    ]

    async def probe_all() -> list[Health]:
        return await asyncio.gather(*map(probe, transports))

    with ThreadPoolExecutor(1) as thread:
        found = thread.submit(asyncio.run, probe_all()).result()
    for target, health in zip(targets, found, strict=True):
        target.checked_at, target.healthy = timezone.now(), health.ok
        target.health_detail = clean(health.detail, 500)
    Target.objects.bulk_update(targets, ["checked_at", "healthy", "health_detail"])
