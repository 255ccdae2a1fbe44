import os
import shutil
import tempfile
from pathlib import Path

import httpx
import pytest

from portal.stack import programs
from portal.stack.process import Process
from tests.support.ports import free_port

# For a quick start, not for speed.
JVM_OPTIONS = """-Xms256m -Xmx256m -XX:+UseSerialGC -XX:TieredStopAtLevel=1
-XX:-UsePerfData -javaagent:agent/opensearch-agent.jar"""
SETTINGS = """
network.host: 127.0.0.1
discovery.type: single-node
cluster.routing.allocation.disk.threshold_enabled: false
http.max_content_length: 300kb
"""


@pytest.fixture(scope="session")
def cluster():
    """A client of a real OpenSearch, run from a home of links that has only the modules that Errata needs."""
    prefix = programs._fetched("opensearch=3.5", folder="opensearch").parent
    installed, port = prefix / "libexec/opensearch", free_port()
    # Not under pytest's folder, which only its owner may enter. OpenSearch refuses root.
    with tempfile.TemporaryDirectory(prefix="errata-opensearch-") as folder:
        home, user = Path(folder), "nobody" if os.geteuid() == 0 else None
        for name in ("modules", "plugins"):
            (home / name).mkdir()
        for name in ("bin", "lib", "agent", "modules/transport-netty4", "modules/reindex"):
            (home / name).symlink_to(installed / name)
        config = shutil.copytree(installed / "config", home / "config")
        (config / "jvm.options").write_text("\n".join([*JVM_OPTIONS.split(), f"-Djava.io.tmpdir={home}"]))
        (config / "opensearch.yml").write_text(f"{SETTINGS}http.port: {port}\ntransport.port: 0\n")
        if user:
            shutil.chown(home, user)
            shutil.chown(config, user)
        environment = {"PATH": os.environ["PATH"], "OPENSEARCH_JAVA_HOME": str(prefix / "lib/jvm")}
        environment |= {"OPENSEARCH_HOME": folder, "OPENSEARCH_TMPDIR": folder}
        server = Process(
            "OpenSearch", [home / "bin/opensearch"], environment, home / "log", options={"user": user}
        )
        server.start()
        try:
            server.wait_until(lambda: "indices into cluster_state" in server.log.read_text(), seconds=200)
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.kill()
            print(server.log.read_text()[-6000:])
