"""A client that openapi-python-client generates from the served schema, against a real web process."""

import csv
import importlib
import io
import json
import subprocess
from pathlib import Path

import pytest

from tests.support.logs import add_log
from tests.support.processes import ERRATA
from tests.support.replaying import add_target, preview
from tests.support.target import refusing_url

pytestmark = pytest.mark.slow

# In an environment of its own, since it would hold back the httpx that the SDK is tested with.
PINS = Path(__file__).with_name("generator") / "requirements.txt"


@pytest.fixture
def call(http, web, key, tmp_path, monkeypatch):
    """call("tag.operation", ...) gives the answer as the generated function has parsed it."""
    (tmp_path / "schema.yaml").write_bytes(http().get("/api/v1/schema").content)
    (tmp_path / "config.yaml").write_text("post_hooks: []\nliteral_enums: true\n")
    command = [Path(ERRATA).with_name("uv"), "run", "--quiet", "--no-project", "--isolated"]
    command += ["--with-requirements", PINS, "openapi-python-client", "generate", "--meta=none"]
    command += ["--path=schema.yaml", "--config=config.yaml", "--output-path=generated"]
    made = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert made.returncode == 0, made.stderr
    print(made.stdout, made.stderr)
    monkeypatch.syspath_prepend(tmp_path)
    client = importlib.import_module("generated").AuthenticatedClient(
        web, token=key(), httpx_args={"trust_env": False}
    )
    with client:
        yield lambda name, *path, **query: importlib.import_module(f"generated.api.{name}").sync(
            *path, client=client, **query
        )


def rows(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def test_every_export_can_be_read(call, actor):
    log = add_log(actor.application, message="гречка")
    with refusing_url() as url:
        add_target(actor, url)
        job = preview(actor, [log])

    logs = "error_logs.get_error_logs_export"
    assert (
        rows(call(logs, as_="csv"))[0]["message"]
        == json.loads(call(logs, as_="ndjson"))["message"]
        == "гречка"
    )
    for kind in ("json", "csv", "typescript", "python", "directory", "catalogue"):
        assert "ERR-702" in call("registry.get_registry_export", as_=kind)
    assert len(rows(call("replay_jobs.get_replay_jobs_job_id_report", job.pk))) == 1
    assert call("error_logs.get_error_logs").results[0].id == log.id
