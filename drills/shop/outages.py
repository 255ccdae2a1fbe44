"""The points at which the shop's services can be made to fail, and when they do."""

import os
import random
from collections.abc import Iterator
from enum import StrEnum
from itertools import repeat
from pathlib import Path


class Moment(StrEnum):
    BEFORE_COMMIT = "before the commit"
    AFTER_COMMIT = "after the commit"
    AFTER_ANSWER = "after the answer"


Outage = tuple[str, Moment] | None

# Half of the outages strike before the commit.
KINDS = [(service, moment) for service in ("orders", "billing") for moment in (Moment.BEFORE_COMMIT, *Moment)]


def schedule(chance: random.Random) -> Iterator[Outage]:
    """What is broken during each request of a user. Each kind comes once before any comes again."""
    while True:
        for kind in chance.sample(KINDS, len(KINDS)):
            yield from repeat(None, chance.randint(5, 25))
            yield from repeat(kind, chance.randint(5, 25))


def announce(file: Path, outage: Outage) -> None:
    draft = file.with_suffix(".new")
    draft.write_text(" ".join(outage or ()))
    draft.replace(file)


def may_fail(moment: Moment) -> None:
    """Called by a service."""
    if Path(os.environ["SHOP_OUTAGE_FILE"]).read_text() == f"{os.environ['ERRATA_SERVICE']} {moment}":
        raise RuntimeError(f"An outage struck {moment}")
