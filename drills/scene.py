"""A running `errata up` under ingest and replay load, with the ledgers of its two targets."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg

from drills.operator import Operator
from drills.senders import SERVICES, Senders
from portal.datadir import DataDir
from tests.support.instance import Instance
from tests.support.target import LedgerTarget, Reply

RECOVERY_SECONDS = 180
# Slow enough that most faults find a request that was applied and not yet answered.
ANSWER_SECONDS = 0.3
TARGET = {"timeout_seconds": 3, "max_attempts": 100, "idempotency_window_hours": 1000, "concurrency": 16}


@dataclass(frozen=True)
class Scene:
    portal: Instance
    senders: Senders
    operator: Operator
    targets: dict[str, LedgerTarget]

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with psycopg.connect(DataDir(self.portal.data_dir).private_database_url()) as connection:
            return connection.execute(query).fetchall()

    def ingest_moves(self) -> bool:
        """Waits for logs that were made after now: each sender has one batch under way at most."""
        before = self.senders.answers[200]
        return comes_true(lambda: self.senders.answers[200] > before + 3)

    def replay_moves(self) -> bool:
        before = self._applied()
        return comes_true(lambda: self._applied() > before)

    def _applied(self) -> int:
        return sum(len(target.applied) for target in self.targets.values())


def comes_true(condition: Callable[[], object], seconds: float = RECOVERY_SECONDS) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.2)
    return True


@contextmanager
def under_load(portal: Instance, seed: int) -> Iterator[Scene]:
    with ExitStack() as stack:
        stack.callback(portal.stop)
        portal.start()
        client = stack.enter_context(portal.client())
        targets = {}
        for service, idempotent in zip(SERVICES, (True, False), strict=True):
            target = LedgerTarget(lambda _: Reply(delay=ANSWER_SECONDS), deduplicate=idempotent)
            targets[service] = stack.enter_context(target)
            settings = {"service_name": service, "base_url": target.url, "idempotent": idempotent, **TARGET}
            client.post("/api/v1/replay-targets", json=settings).raise_for_status()
        scene = Scene(portal, Senders(client, seed), Operator(client), targets)
        stack.callback(scene.senders.finish, 0)
        stack.callback(scene.operator.stop)
        if not (scene.ingest_moves() and scene.replay_moves()):
            raise RuntimeError(f"The load does not flow even before a fault.\n{portal.output}")
        yield scene
