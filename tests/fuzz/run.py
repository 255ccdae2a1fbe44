"""Fuzzes one parser for a bounded time. It needs `atheris`, and no database.

    python -m tests.fuzz.run envelopes [SECONDS]

A failing input is saved in the temporary folder. Once it is fixed, make it a test of that parser.
"""

import os
import sys
import tempfile
from pathlib import Path

import atheris
import django

from portal.datadir import new_encryption_key


def main(name, seconds="30"):
    os.environ.update(
        DJANGO_SETTINGS_MODULE="portal.settings",
        ERRATA_SECRET_KEY="fuzz",
        ERRATA_ENCRYPTION_KEYS=new_encryption_key(),
    )
    with atheris.instrument_imports(include=["errors", "replay"]):
        django.setup()
        from tests.fuzz.targets import SEEDS
    target = {target.__name__: target for target in SEEDS}[name]
    corpus = Path(tempfile.mkdtemp(prefix=f"errata-fuzz-{name}-"))
    for number, seed in enumerate(SEEDS[target]):
        (corpus / f"seed-{number}").write_bytes(seed)
    limits = [f"-max_total_time={seconds}", "-max_len=1500", "-timeout=10", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], str(corpus), f"-artifact_prefix={corpus}/", *limits], target)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
