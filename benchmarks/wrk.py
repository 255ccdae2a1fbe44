"""Bounded load on loopback, from Debian's `wrk`."""

import re
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass

_REPORT = """
function done(summary, latency)
  local e = summary.errors
  io.write(string.format("RESULT %d %d %d %d\\n", summary.requests, summary.duration, latency:percentile(99),
    e.connect + e.read + e.write + e.status + e.timeout))
end
"""


@dataclass(frozen=True)
class Load:
    requests: int
    per_second: float
    p99_ms: float


def wrk(
    url: str, *, seconds: int, connections: int = 32, headers: Mapping[str, str] = {}, script: str = ""
) -> Load:
    """Raises unless every request succeeded. `script` is Lua."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as lua:
        lua.write(script + _REPORT)
        lua.flush()
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", "-s", lua.name]
        command += [f"-H{name}: {value}" for name, value in headers.items()]
        output = subprocess.check_output([*command, url], text=True)
    requests, microseconds, p99, failures = map(int, re.findall(r"RESULT (.*)", output)[0].split())
    if failures or not requests:
        raise RuntimeError(f"Requests failed:\n{output}")
    return Load(requests, requests / microseconds * 1e6, p99 / 1000)
