"""The mobile client, built as its users get it."""

import subprocess
from pathlib import Path

CLIENT = Path(__file__).parents[2] / "sdk" / "js"
TSC = CLIENT / "node_modules" / ".bin" / "tsc"


def build_client():
    if _is_stale(CLIENT / "node_modules" / ".package-lock.json", [CLIENT / "package-lock.json"]):
        subprocess.run(["npm", "ci", "--no-audit", "--no-fund"], cwd=CLIENT, check=True)
    if _is_stale(CLIENT / "dist" / "index.js", [*CLIENT.glob("src/*"), *CLIENT.glob("*.json")]):
        subprocess.run(["npm", "run", "build"], cwd=CLIENT, check=True)


def _is_stale(product, sources):
    return not product.exists() or any(each.stat().st_mtime > product.stat().st_mtime for each in sources)
