"""A real worker and scheduler against a real Redis that speaks only TLS."""

import pytest

from errors.base.scheduling.models import Schedule
from portal.stack import programs
from portal.stack.process import Process
from tests.support.certificates import Authority
from tests.support.ports import free_port
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def redis_url(roles, tmp_path):
    """redis_url(address) starts a server whose certificate names that address. Its CA is in ca.pem."""
    authority = Authority()
    (tmp_path / "ca.pem").write_text(authority.pem)

    def start(address="127.0.0.1"):
        port, pair = free_port(), tmp_path / f"{address}.pem"
        pair.write_text("".join(authority.issue("redis", address).values()))
        options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no".split()
        options += ["--tls-cert-file", pair, "--tls-key-file", pair, "--save", ""]
        server = Process("Redis", [programs.redis_program(), *options], log=tmp_path / f"{address}.log")
        roles.started.append(server)
        server.start()
        server.wait_until(lambda: "Ready to accept" in server.log.read_text())
        return f"rediss://127.0.0.1:{port}/0"

    return start


def test_wake_ups_travel_only_to_a_server_that_proves_its_name(roles, redis_url, tmp_path):
    url, trusting = redis_url(), f"?ssl_ca_certs={tmp_path}/ca.pem"
    for role, address, cause in [
        ("worker", url, "unable to get local issuer certificate"),
        ("scheduler", redis_url("127.0.0.2") + trusting, "IP address mismatch"),
    ]:
        process = roles.start(role, REDIS_URL=address, ERRATA_WORKER_PROCESSES="3")
        eventually(lambda process=process, cause=cause: cause in process.log.read_text())
        process.kill()

    roles.start("scheduler", REDIS_URL=url, SSL_CERT_FILE=str(tmp_path / "ca.pem"))
    roles.start("worker", REDIS_URL=url + trusting, ERRATA_WORKER_PROCESSES="3")

    eventually(Schedule.objects.exclude(finished_at=None).exists)
