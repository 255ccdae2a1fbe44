"""python -m drills [NAME ...] [--seed N] [--rounds N]"""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from drills.disk import disk
from drills.kills import kills
from drills.limits import limits
from drills.midnight import midnight
from drills.report import CannotRunError, Check
from drills.schema import schema
from drills.shop.drill import shop
from drills.stalls.drill import stalls

DRILLS: dict[str, Callable[[Path, argparse.Namespace], Iterator[Check]]] = {
    "kills": lambda folder, given: kills(folder, seed=given.seed, rounds=given.rounds),
    "disk": lambda folder, given: disk(folder, seed=given.seed),
    "midnight": lambda folder, given: midnight(folder, seed=given.seed),
    "limits": lambda folder, given: limits(folder, at_once=given.at_once),
    "schema": lambda folder, given: schema(folder, seed=given.seed, examples=given.examples),
    "shop": lambda folder, given: shop(folder, seed=given.seed, actions=given.actions),
    "stalls": lambda folder, given: stalls(folder, scale=given.scale),
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m drills", description="Breaks a throwaway Errata under load.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(DRILLS)}; all by default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=50, help="of kill -9")
    parser.add_argument("--at-once", type=int, default=16, help="copies of each request past a limit")
    parser.add_argument("--examples", type=int, default=50, help="generated for each operation")
    parser.add_argument("--actions", type=int, default=2000, help="of the shop's users")
    parser.add_argument(
        "--scale", type=float, default=1, help="of the largest requests and the burst, 0.1 to 1"
    )
    given = parser.parse_args()
    if unknown := set(given.names) - DRILLS.keys():
        parser.error(f"There is no drill {', '.join(unknown)}. Choose from {', '.join(DRILLS)}.")
    if not 0.1 <= given.scale <= 1:
        parser.error("--scale must be from 0.1 to 1.")
    # A drill must never reach a real instance.
    for name in list(os.environ):
        if name in ("DATABASE_URL", "REDIS_URL") or name.startswith("ERRATA_"):
            del os.environ[name]
    passed = [_run(name, given) for name in given.names or DRILLS]
    sys.exit(not all(passed))


def _run(name: str, given: argparse.Namespace) -> bool:
    print(f"\n{name}, seed {given.seed}", flush=True)
    folder, passed = Path(tempfile.mkdtemp(prefix=f"errata-drill-{name}-")), True
    try:
        for check in DRILLS[name](folder, given):
            print(check, flush=True)
            passed &= check.held
    except CannotRunError as reason:
        print(f"NOT RUN {reason}")
        shutil.rmtree(folder)
        return False
    if passed:
        shutil.rmtree(folder)
    else:
        print(f"The instance and its logs are kept in {folder}")
    return passed


if __name__ == "__main__":
    main()
