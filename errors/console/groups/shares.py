"""How logs split by one field, for `triage/split.html`."""

from collections.abc import Iterable
from typing import NamedTuple

SHOWN = 6


class Share(NamedTuple):
    value: str
    logs: int
    percent: int


def largest_shares(counts: Iterable[tuple[str, int]], total: int) -> list[Share]:
    largest = sorted(counts, key=lambda pair: (-pair[1], pair[0]))[:SHOWN]
    return [Share(value, int(logs), round(100 * logs / max(total, logs))) for value, logs in largest if logs]
