"""python -m benchmarks.masking [corpus] [records] [bodies] [--commit COMMIT]"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from importlib import import_module
from typing import Any

from benchmarks.data import log_record
from benchmarks.masking.bodies import STRUCTURED, TEXTS
from benchmarks.masking.corpus import Case, logs
from benchmarks.masking.held_out import HELD_OUT
from benchmarks.masking.known import KNOWN

SEED = 1
# A secret counts as shown if this many of its characters in a row are.
PIECE = 7
MB = 1 << 20


def cpu_seconds(work: Callable[[], object], tries: int) -> float:
    spent = []
    for _ in range(tries):
        start = time.process_time()
        work()
        spent.append(time.process_time() - start)
    return min(spent)


def score(masking: Any, cases: Sequence[Case]) -> str:
    masker, shown, hidden = masking.Masker(), [], []
    for log in logs(cases, SEED):
        report = masking.Report(
            {"message": log.message}, body=log.payload, content_type=log.case.content_type
        )
        masked = masker.mask(report)
        before = log.message.encode() + log.payload
        after = masked.fields["message"].encode() + masked.body
        if set(log.case.message + log.case.payload) & set("§‹›"):
            pieces = (log.secret[at : at + PIECE] for at in range(len(log.secret) - PIECE + 1))
            shown.append(any(piece.encode() in after for piece in pieces))
        if "¤" in log.case.message + log.case.payload:
            hidden.append(after.count(log.harmless.encode()) < before.count(log.harmless.encode()))
    return (
        f"{sum(shown)} of {len(shown)} secrets shown, {sum(hidden)} of {len(hidden)} harmless values hidden"
    )


def corpus(masking: Any) -> None:
    print(f"Known spellings: {score(masking, KNOWN)}")
    print(f"Held-out spellings: {score(masking, HELD_OUT)}")


def records(masking: Any) -> None:
    chance, masker = random.Random(SEED), masking.Masker()
    kinds: dict[bool, list[Any]] = {False: [], True: []}
    for _ in range(2000):
        log = json.loads(log_record(chance, datetime.now(UTC)))
        payload, context = log.pop("raw_payload"), log.pop("request_context")
        report = masking.Report(log | context, context["endpoint"], body=json.dumps(payload).encode())
        kinds["refreshToken" in payload].append(report)

    def mask_all(reports: list[Any], known: Sequence[str]) -> None:
        for report in reports:
            masker.mask(report, known)

    for name, reports, known in [
        ("without a secret", kinds[False], []),
        ("with a dropped credential header", kinds[False], [chance.randbytes(20).hex()]),
        ("with a secret in the payload", kinds[True], []),
    ]:
        seconds = cpu_seconds(partial(mask_all, reports, known), tries=7)
        print(f"A 1 KB record {name}: {seconds / len(reports) * 1e6:.1f} µs")


def bodies(masking: Any) -> None:
    masker = masking.Masker()
    print("| Body | CPU seconds for 1 MB | Times that of 0.1 MB | Masked whole |\n|---|---|---|---|")
    for name, body in (TEXTS | STRUCTURED).items():
        small, large = (
            partial(masker.mask_body, body.build(size), body.content_type) for size in (MB // 10, MB)
        )
        less, more = cpu_seconds(small, tries=3), cpu_seconds(large, tries=2)
        print(f"| {name} | {more:.2f} | {more / less:.1f} | {large() == masking.MASK.encode()} |", flush=True)


def main() -> None:
    parts: dict[str, Callable[[Any], None]] = {part.__name__: part for part in (corpus, records, bodies)}
    parser = argparse.ArgumentParser("python -m benchmarks.masking")
    parser.add_argument("names", nargs="*", default=list(parts), metavar="NAME", help=", ".join(parts))
    parser.add_argument("--commit", help="measure the masker of this commit")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.commit:
            archive = subprocess.check_output(["git", "archive", options.commit, "errors"])
            subprocess.run(["tar", "-xC", folder], input=archive, check=True)
            sys.path.insert(0, folder)
        masking = import_module("errors.base.masking")
        for name in options.names:
            parts[name](masking)


if __name__ == "__main__":
    main()
