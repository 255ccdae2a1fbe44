"""Makes the example a database on the PostgreSQL that `errata up` runs, and prints its URL."""

import sys

from portal.datadir import DataDir
from portal.stack.postgres import PrivatePostgres

if __name__ == "__main__":
    data = DataDir.configured()
    if not (data.postgres.exists() and (server := PrivatePostgres(data)).accepts_connections()):
        sys.exit(f"No PostgreSQL runs in {data.path}. Start `scripts/up`, or set ERRATA_DATA_DIR.")
    print(server.create_database("fridge"))
