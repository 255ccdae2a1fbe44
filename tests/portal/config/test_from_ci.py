"""The real command, on a machine that has no instance, database or secrets."""

import json
import os
import subprocess

import pytest

from errors.base.core.problems import Problem
from errors.registry.starters import starter_file
from errors.reporting.alerts.models import Channel
from tests.support.ports import free_port
from tests.support.processes import ERRATA
from tests.support.settings_file import EVERYTHING, VARIABLES


@pytest.fixture
def ci(tmp_path):
    def run(*arguments, stdin, **variables):
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), **variables}
        options = {"env": environment, "input": stdin, "timeout": 120, "check": False}
        return subprocess.run([ERRATA, *arguments], capture_output=True, text=True, **options)

    return run


def test_settings_are_applied_to_a_portal_by_its_url(ci, config, web, key):
    admin = key()

    applied = ci("config", "apply", "-", "--url", web, stdin=EVERYTHING, ERRATA_KEY=admin, **VARIABLES)

    assert (applied.returncode, applied.stdout.splitlines()[-1:]) == (0, ["Applied."]), applied.stderr
    assert Channel.objects.count() == 3
    exported = config("export", None, "--url", web, "--key", admin)
    assert exported == config("export")
    assert config("diff", exported, "--url", web, ERRATA_KEY=admin).endswith("No changes.\n")
    for url, given, cause in [
        (web, key("operator"), "needs one of these roles"),
        (web, "", "Put an admin key"),
        (f"{web}/admin", admin, "not as Errata does"),
        (f"http://127.0.0.1:{free_port()}", admin, "No answer"),
    ]:
        with pytest.raises(Problem, match=cause):
            config("export", None, "--url", url, ERRATA_KEY=given)


def test_a_registry_is_checked_by_itself(ci, tmp_path):
    registry = json.loads(starter_file("default"))
    good = ci("registry", "check", "-", "--replace", "--strict", stdin=json.dumps(registry))
    del registry["codes"]["ERR-702"]["texts"]["ru"]
    bad = ci("registry", "check", "-", stdin=json.dumps(registry))

    assert (good.returncode, "codes, in ru, en." in good.stdout) == (0, True), good.stderr
    assert (bad.returncode, "error: ERR-702: There is no message" in bad.stdout) == (1, True)
    assert list(tmp_path.iterdir()) == []
