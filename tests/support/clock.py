"""A wall clock for other processes, PostgreSQL included, that a test can set."""

import struct
import subprocess
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "drills" / "clock.c"


class Clock:
    """Processes that are started with `environment` follow it. It keeps running after it is set."""

    def __enter__(self):
        # Not in a private folder, since PostgreSQL may run as another user.
        self._folder = tempfile.TemporaryDirectory(prefix="errata-clock-")
        folder = Path(self._folder.name)
        library, self._file = folder / "clock.so", folder / "shift"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, SOURCE], check=True)
        self._file.touch()
        self.set(datetime.now(UTC))
        for path in (folder, library, self._file):
            path.chmod(0o755)
        self.environment = {"LD_PRELOAD": str(library), "DRILL_CLOCK": str(self._file)}
        return self

    def __exit__(self, *_):
        self._folder.cleanup()

    def now(self):
        return datetime.now(UTC) + timedelta(seconds=self._shift_seconds)

    def set(self, moment):
        self._shift_seconds = round((moment - datetime.now(UTC)).total_seconds())
        # In place, since every process has the file mapped.
        with self._file.open("r+b") as file:
            file.write(struct.pack("q", self._shift_seconds))
