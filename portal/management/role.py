"""What every long-running process does before it starts."""

import gc

from django.core.management.base import BaseCommand
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from errors.base.vault.fingerprints import verify_keys
from portal.env import StartupError


class RoleCommand(BaseCommand):
    def preflight(self) -> None:
        """Refuses an unmigrated database or a wrong key, and leaves the process ready to fork."""
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            raise StartupError("The database needs migrations. Run `errata migrate` first.")
        verify_keys()
        connection.close()
        # Children then share these pages instead of copying them at each collection.
        gc.freeze()
