"""Medians of steps that have no baseline."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

import httpx

from benchmarks.harness import Row, stopwatch


class Timings:
    def __init__(self) -> None:
        self._seconds: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def of(self, work: str) -> Iterator[None]:
        with stopwatch() as seconds:
            yield
        self._seconds[work].append(seconds())

    def get(self, work: str, client: httpx.Client, address: str) -> bytes:
        with self.of(work):
            return client.get(address).raise_for_status().content

    def rows(self, size: str) -> Iterator[Row]:
        return (Row(f"{work}, at {size}", median(each) * 1000, "ms") for work, each in self._seconds.items())
