"""Version 0.2.0, installed from this repository's history with the libraries that it pinned."""

import subprocess
import sys
from pathlib import Path

COMMIT = "90efc8b"


def install_released(folder: Path) -> Path:
    """Returns its `errata`. An earlier installation in the folder is kept."""
    source = folder / COMMIT
    if not (program := source / ".venv/bin/errata").exists():
        source.mkdir(exist_ok=True)
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=Path(__file__).parent.parent)
        subprocess.run(["tar", "-xC", source], input=archive, check=True)
        subprocess.run([sys.executable, "-m", "venv", source / ".venv"], check=True)
        pip = [str(program.with_name("pip")), "install", "-qq", "--disable-pip-version-check"]
        subprocess.run([*pip, "--requirement", "requirements.txt", "."], cwd=source, check=True)
    return program
