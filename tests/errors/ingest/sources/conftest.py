import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def node_programs(tmp_path_factory):
    """A copy of `node`, with the real SDKs installed."""
    folder = shutil.copytree(Path(__file__).with_name("node"), tmp_path_factory.mktemp("sdks") / "node")
    install = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"]
    subprocess.run(install, cwd=folder, check=True)
    yield folder
    shutil.rmtree(folder)
