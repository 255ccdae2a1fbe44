"""Which sender serves which target. Each works it out alone, and a disagreement costs only time."""

from collections import Counter
from collections.abc import Collection, Mapping
from math import ceil

from django.db.models.functions import Now

from replay.models import Job, JobState, Target
from replay.worker_leases import SENDER, holders

# Of a target's concurrency. A transaction for fewer sends costs more than another sender gains.
MIN_SHARE = 16


def running_targets() -> dict[int, int]:
    """The concurrency of each target of a running job, by its id."""
    jobs = Job.objects.filter(state=JobState.RUNNING, started_at__lte=Now())
    ids = {target_id for listed in jobs.values_list("target_ids", flat=True) for target_id in listed}
    return dict(Target.objects.filter(id__in=ids).values_list("id", "concurrency"))


def needs_another_sender() -> bool:
    shards = _shards(running_targets())
    return bool(shards) and len(holders(SENDER)) < len(shards)


def shares_of(sender: str, senders: Collection[str], targets: Mapping[int, int]) -> dict[int, int]:
    """How many requests `sender` may have in flight, by target id.

    Targets share a sender only when there are too few senders. Spare senders split a target's concurrency.
    """
    dealt = _shards(targets)[: max(len(targets), len(senders))]
    own, sharers = dealt[sorted(senders).index(sender) :: len(senders)], Counter(dealt)
    return {target_id: ceil(targets[target_id] / sharers[target_id]) for target_id in own}


def _shards(targets: Mapping[int, int]) -> list[int]:
    """A target's id once for each sender that it can use, with every target's first before any second."""
    numbered = (
        (number, target_id)
        for target_id, concurrency in targets.items()
        for number in range(max(concurrency // MIN_SHARE, 1))
    )
    return [target_id for _, target_id in sorted(numbered)]
