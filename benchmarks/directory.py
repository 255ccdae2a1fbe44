"""The public directory, as phones ask for it at a cold start."""

import json
import random
from collections.abc import Iterator
from statistics import median

import httpx

from benchmarks.harness import Bench, Row, stopwatch
from benchmarks.wrk import wrk
from errors.registry.directory import PATH
from errors.registry.drafts import save_code
from errors.registry.files.importing import import_file
from errors.registry.files.upload import Source
from errors.registry.publishing import publish
from errors.registry.starters import starter_content

PHONE = {"Accept-Encoding": "gzip, deflate, br", "Accept-Language": "ru-RU,ru;q=0.9,en;q=0.8"}
ANSWERS_IN_A_ROW = 20


def run(bench: Bench) -> Iterator[Row]:
    seconds = bench.sized(1, 4)
    for count in (25, 1000):
        bench.database()
        import_file(bench.actor, Source(_registry_of(count), replace=True))
        publish(bench.actor)
        plain_url = f"{bench.plain_web('benchmarks.plain_directory')}/api/v1/{PATH}"
        url = f"{bench.web()}/api/v1/{PATH}"
        assert httpx.get(url, headers=PHONE).content == httpx.get(plain_url).content
        # In turns, so that a busy moment on the machine falls on both sides.
        rounds = [
            [wrk(each, seconds=seconds, headers=PHONE).per_second for each in (plain_url, url)]
            for _ in range(3)
        ]
        plain, ours = map(median, zip(*rounds, strict=True))
        work = f"The directory of {count:,} codes"
        yield Row(work, ours, "requests/s", plain, "plain DRF, ready bytes", at_least=5)
        slowest = max(_publish_delay_ms(bench, url, attempt) for attempt in range(5))
        yield Row(f"{work}, from a publish to both processes, worst of 5", slowest, "ms", at_most=1000)


def _registry_of(count: int) -> bytes:
    """Texts are shuffled words, since copies of the starter's would compress unfairly well."""
    chance = random.Random(count)
    entries = starter_content("default").codes.values()
    words = [word for entry in entries for word in entry.texts["ru"]["message"].split()]

    def phrase(length: int) -> str:
        return " ".join(chance.choices(words, k=length))

    codes = {f"{n:03}": {"texts": {"ru": {"title": phrase(3), "message": phrase(9)}}} for n in range(count)}
    return json.dumps({"codes": codes}).encode()


def _publish_delay_ms(bench: Bench, url: str, attempt: int) -> float:
    """Until the first of many answers in a row, each on a new connection, that have the new version."""
    save_code(bench.actor, "ERR-001", {"owner": f"team {attempt}"})
    with httpx.Client(headers={"Connection": "close"}) as phone:
        version = str(publish(bench.actor))
        fresh: list[float] = []
        with stopwatch() as seconds:
            while len(fresh) < ANSWERS_IN_A_ROW:
                assert seconds() < 30, "The release never arrived."
                fresh = [*fresh, seconds()] if phone.get(url).json()["version"] == version else []
    return fresh[0] * 1000
