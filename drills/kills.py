"""`kill -9` of each part in turn, in a seeded order and at seeded moments."""

import contextlib
import os
import random
import signal
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from drills.processes import children_of
from drills.promises import verify
from drills.report import Check
from drills.scene import Scene, comes_true, under_load
from tests.support.instance import Instance

WHOLE = "errata up"
# What running out of memory does: one child dies, and its parent lives.
CHILD_OF = "a child of "
VICTIMS = [
    *("web", "worker", "scheduler", "redis", "postgres", WHOLE),
    *(f"{CHILD_OF}{part}" for part in ("web", "worker", "postgres")),
]


def kills(folder: Path, *, seed: int, rounds: int) -> Iterator[Check]:
    chance = random.Random(seed)
    # Shuffled decks, so that a short run has no repeats and a long one misses nobody.
    plan = [victim for _ in range(rounds) for victim in chance.sample(VICTIMS, len(VICTIMS))][:rounds]
    with under_load(Instance(folder), seed) as scene:
        survived: Counter[str] = Counter()
        slowest = (0.0, "")
        for victim in tqdm(plan, desc="Killing", unit="round", disable=None):
            time.sleep(chance.uniform(0, 1))
            began = time.monotonic()
            if not (_kill(scene, victim, chance.random()) and scene.ingest_moves() and scene.replay_moves()):
                break
            survived[victim] += 1
            slowest = max(slowest, (time.monotonic() - began, victim))
        done = survived.total()
        observed = f"{dict(survived)}; the slowest took {slowest[0]:.0f} s ({slowest[1]})"
        yield Check(
            "Ingest and replay come back unaided",
            done == rounds,
            observed if done == rounds else f"not after round {done + 1}, which killed {plan[done]}",
        )
        yield from verify(scene)


def _kill(scene: Scene, victim: str, pick: float) -> bool:
    """True once the part runs again."""
    portal, part = scene.portal, victim.removeprefix(CHILD_OF)
    if victim == WHOLE:
        portal.stop(signal.SIGKILL)
        # The one thing that is not Errata's job: systemd or a container runtime does this.
        portal.start()
        return True
    if not comes_true(lambda: (pid := portal.child(part)) and (part == victim or children_of(pid))):
        return False
    pid = portal.child(part)
    if part == victim:
        os.kill(pid, signal.SIGKILL)
        return comes_true(lambda: portal.child(part) not in (None, pid))
    children = children_of(pid)
    with contextlib.suppress(ProcessLookupError):
        os.kill(children[int(pick * len(children))], signal.SIGKILL)
    return True
