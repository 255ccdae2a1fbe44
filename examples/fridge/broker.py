"""Prints a broker URL for the example: a database of its own on the Redis that `errata up` runs."""

import sys

from portal.datadir import DataDir

if __name__ == "__main__":
    data = DataDir.configured()
    if not (path := data.sockets / "redis.sock").exists():
        sys.exit(f"No Redis runs in {data.path}. Start `scripts/up`, or set ERRATA_DATA_DIR.")
    print(f"redis+socket://{path}?virtual_host=1")
