"""Which sender serves which target. Each works it out alone, and a disagreement costs only time."""

from collections import Counter
from collections.abc import Collection
from math import ceil, inf

from django.db.models.functions import Now

from replay.models import Job, JobState, Target
from replay.worker_leases import SENDER, holders

# A sender gets at least this much of a target's concurrency and rate. With less, its turns would cost more
# than it gains.
MIN_SHARE, MIN_RATE_SHARE = 16, 100


def running_targets() -> list[Target]:
    jobs = Job.objects.filter(state=JobState.RUNNING, started_at__lte=Now())
    ids = {target_id for listed in jobs.values_list("target_ids", flat=True) for target_id in listed}
    return list(Target.objects.filter(id__in=ids).only("application_id", "concurrency", "rate_per_second"))


def needs_another_sender() -> bool:
    shards = _shards(running_targets())
    return bool(shards) and len(holders(SENDER)) < len(shards)


def shares_of(sender: str, senders: Collection[str], targets: Collection[Target]) -> dict[Target, int]:
    """How many requests `sender` may have in flight at each of its targets.

    Targets share a sender only when there are too few senders. Spare senders split a target's concurrency.
    """
    dealt = _shards(targets)[: max(len(targets), len(senders))]
    own, sharers = dealt[sorted(senders).index(sender) :: len(senders)], Counter(dealt)
    return {target: ceil(target.concurrency / sharers[target]) for target in own}


def _shards(targets: Collection[Target]) -> list[Target]:
    """Each target once for each sender that it can use, with every target's first before any second."""
    numbered = ((number, target.pk, target) for target in targets for number in range(_max_senders(target)))
    return [target for *_, target in sorted(numbered)]


def _max_senders(target: Target) -> int:
    by_rate = (target.rate_per_second or inf) / MIN_RATE_SHARE
    return max(int(min(target.concurrency / MIN_SHARE, by_rate)), 1)
