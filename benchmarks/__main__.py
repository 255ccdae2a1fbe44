"""python -m benchmarks [NAME ...] [--scale small|full|huge] [--data-dir DIR] [--pgbouncer]"""

import argparse
import os
import sys
import tempfile
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import django

from portal.datadir import DataDir
from portal.stack import servers

NAMES = ["sustained", "ingest", "directory", "replay", "sources", "ways_in", "pages", "metrics", "triage"]
NAMES += ["real_events", "bodies", "disk", "sdk_overhead", "soak", "upkeep"]
NAMES += ["replay_workers", "replay_neighbours", "preview", "replay_actions", "registry"]


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description="Prints a Markdown table.")
    parser.add_argument("names", nargs="*", default=NAMES, metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--scale", choices=["small", "full", "huge"], default="full")
    parser.add_argument("--data-dir", help="keep the loaded logs here for the next run")
    parser.add_argument("--pgbouncer", action="store_true", help="put it before the portal and the baselines")
    options = parser.parse_args()
    with ExitStack() as cleanup:
        folder = options.data_dir or cleanup.enter_context(
            tempfile.TemporaryDirectory(prefix="errata-bench-")
        )
        for name in ("DATABASE_URL", "REDIS_URL"):
            os.environ.pop(name, None)
        os.environ.update(ERRATA_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="portal.settings")
        data = DataDir.configured()
        lock = cleanup.enter_context(servers.claimed(data))
        django.setup()
        from benchmarks.harness import Bench
        from benchmarks.pooler import PooledServices
        from tests.support.processes import Services

        services = (PooledServices if options.pgbouncer else Services)(data, lock, cleanup)
        print("| Work | Errata | Baseline | Ratio | Target | Met |\n|---|---|---|---|---|---|")
        missed = False
        for name in options.names:
            with Bench(services, Path(folder), options.scale) as bench:
                for row in import_module(f"benchmarks.{name}").run(bench):
                    print(row.markdown(), flush=True)
                    missed |= row.met is False
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
