"""What Linux tells about the portal's processes."""

import re
import subprocess
from pathlib import Path


def children_of(pid: int) -> list[int]:
    listing = subprocess.run(["ps", "-o", "pid=", "--ppid", str(pid)], capture_output=True, check=False)
    return [int(child) for child in listing.stdout.split()]


def peak_megabytes(pid: int) -> int:
    """The most resident memory that the process has ever had."""
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) // 1024


def cpu_seconds(pid: int) -> float:
    """How long its first thread has run. Zero once the process is gone."""
    try:
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9
    except OSError:
        return 0
