"""No container engine is needed: Compose resolves the file, and its commands run as plain processes."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import pytest

from portal.datadir import new_encryption_key
from portal.stack import postgres, programs
from portal.stack.process import Process
from tests.support.ports import free_port
from tests.support.processes import ERRATA
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
SECRETS = {
    "POSTGRES_PASSWORD": "5ecre7",
    "ERRATA_SECRET_KEY": os.urandom(32).hex(),
    "ERRATA_ENCRYPTION_KEYS": new_encryption_key(),
}


@pytest.fixture
def compose(tmp_path):
    program = programs._fetched("docker-compose", folder="docker-compose") / "docker-compose"
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)

    def resolve(variables):
        (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
        command = [program, "--profile", "*", "config", "--format", "json"]
        return subprocess.run(command, cwd=tmp_path, env={}, capture_output=True, text=True, check=False)

    return resolve


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(compose, missing):
    result = compose({name: value for name, value in SECRETS.items() if name != missing})
    assert result.returncode != 0
    assert missing in result.stderr


def test_ports_stay_on_loopback_and_every_mounted_file_exists(compose, tmp_path):
    services = json.loads(compose(SECRETS).stdout)["services"].values()

    assert {port["host_ip"] for service in services for port in service.get("ports", [])} == {"127.0.0.1"}
    volumes = [volume for service in services for volume in service.get("volumes", [])]
    sources = [Path(volume["source"]) for volume in volumes]
    mounted = [source.relative_to(tmp_path) for source in sources if source.is_relative_to(tmp_path)]
    assert mounted
    assert [path for path in mounted if not (ROOT / path).exists()] == []


def test_postgres_is_tuned_like_the_private_one_and_the_image_has_its_client(compose):
    server = json.loads(compose(SECRETS).stdout)["services"]["postgres"]

    tuning = {f"--{name}={value}" for name, value in postgres.SETTINGS.items() if name != "listen_addresses"}
    assert set(server["command"][1:]) == tuning
    assert f"postgresql-client-{server['image'].partition(':')[2]} " in (ROOT / "Dockerfile").read_text()


def test_what_the_image_copies_is_let_in_and_builds_a_wheel(tmp_path):
    copies = re.findall(r"^COPY (?!--)(.+) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    copied = " ".join(copies).split()
    assert set(copied) == set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))

    subprocess.run(["cp", "--recursive", "--parents", *copied, tmp_path], cwd=ROOT, check=True)
    subprocess.run([Path(ERRATA).with_name("uv"), "build", "--quiet", "--wheel"], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("dist/*.whl"))) == 1


def test_the_roles_run_with_the_files_environment_and_pass_its_health_checks(
    compose, services, tmp_path, request
):
    services.create_database("composed")
    variables = SECRETS | {"POSTGRES_PASSWORD": services.data.secret("database_password")}
    defined = json.loads(compose(variables | {"ERRATA_WEB_PROCESSES": "1"}).stdout)["services"]
    addresses = {
        "postgres:5432/errata": f"{quote(str(services.data.sockets), safe='')}/composed",
        "redis://redis:6379/0": f"{services.data.redis_url()}?db=1",
        "0.0.0.0": "127.0.0.1",
        "8000": str(free_port()),
    }

    def here(text):
        return re.sub(
            "|".join(rf"\b{re.escape(name)}\b" for name in addresses), lambda it: addresses[it[0]], text
        )

    def environment(role):
        given = {name: here(value) for name, value in defined[role]["environment"].items()}
        return given | {"HOME": str(tmp_path), "PATH": str(Path(sys.executable).parent)}

    def command(role):
        return ["errata", *map(here, defined[role]["command"])]

    def healthy(role):
        check = map(here, defined[role]["healthcheck"]["test"][1:])
        return subprocess.run(list(check), env=environment(role), capture_output=True).returncode == 0

    subprocess.run(command("migrate"), env=environment("migrate"), check=True)
    assert not healthy("web")
    assert not healthy("scheduler")
    roles = [
        Process(role, command(role), environment(role)) for role in ("web", "worker", "scheduler", "consume")
    ]
    for role in roles:
        request.addfinalizer(role.kill)
        role.start()

    for role in ("web", "scheduler", "worker"):
        eventually(lambda role=role: healthy(role))
    assert all(role.alive for role in roles)
    assert not (tmp_path / ".local").exists()
