"""Jobs for the replay benchmarks. Each has a service of its own, so that one database serves every round."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db import connection
from redis import Redis

from benchmarks.harness import Bench, stopwatch
from errors.ingest.batches import ingest
from portal.stack.process import Process
from replay.jobs.previews import preview_job
from replay.jobs.selections import Selection
from replay.models import Job, JobState
from replay.operations.folding import catch_up
from tests.support.logs import record
from tests.support.replaying import add_target
from tests.support.target import LedgerTarget, Received, Reply
from tests.support.waiting import eventually

BATCH_BYTES = 1_000_000
ANSWER = Reply(201, b'{"id": 48213, "status": "accepted", "created_at": "2027-01-04T10:00:00Z"}')

Payload = Callable[[int], dict[str, Any]]


def small_payload(n: int) -> dict[str, Any]:
    return {"n": n, "text": "x" * 300}


def load(bench: Bench, service: str, count: int, payload: Payload = small_payload) -> float:
    """One failure for each of `count` users. Returns the logs folded in a second."""
    batch = max(BATCH_BYTES // len(str(payload(0))), 1)
    for first in range(0, count, batch):
        numbers = range(first, min(first + batch, count))
        ingest(
            bench.application,
            [record(service_name=service, user_id=f"{service}_{n}", raw_payload=payload(n)) for n in numbers],
        )
    with stopwatch() as seconds:
        catch_up()
    return count / seconds()


def analyze() -> None:
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")


def prepared(bench: Bench, service: str, target: LedgerTarget, **settings: Any) -> Job:
    """Adds the service's target, with no rate limit, and previews all its failures. It needs a worker."""
    add_target(bench.actor, target.url, service, **{"concurrency": 32, "idempotent": True} | settings)
    return previewed(bench, service)


def previewed(bench: Bench, service: str, *, reason: str = "") -> Job:
    """With a reason, also what was delivered."""
    selection = Selection(filter={"service_name": service})
    job = preview_job(bench.actor, selection, force=bool(reason), reason=reason, wait_seconds=0)
    eventually(Job.objects.filter(pk=job.pk, state=JobState.PREVIEW).exists, seconds=3600)
    return job


def scale_workers(bench: Bench, running: list[Process], count: int) -> None:
    """Starts or stops workers until `running` has that many, and waits until each asks for work."""
    while len(running) > count:
        running.pop().stop()
    running += [bench.start("worker") for _ in range(count - len(running))]
    with Redis.from_url(bench.services.data.redis_url()) as redis:
        eventually(lambda: sum(client["cmd"] == "brpop" for client in redis.client_list()) == count)


def wait_until_delivered(job: Job, count: int) -> None:
    eventually(Job.objects.filter(pk=job.pk, counts__delivered=count).exists)


def per_second(arrived: Sequence[Received]) -> float:
    return len(arrived) / float(arrived[-1].at - arrived[0].at)


def steady_rate(target: LedgerTarget, count: int) -> float:
    """After the first tenth, so that no side pays for starting up."""
    return per_second(target.wait_for(count, timeout=3600)[count // 10 :])
