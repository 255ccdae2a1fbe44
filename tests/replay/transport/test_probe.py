import asyncio
import os
import ssl
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from replay.transport.credentials import parse_auth
from replay.transport.probe import probe
from tests.replay.transport.sending import send, target_at
from tests.support.target import LedgerTarget, Reply, refusing_url


def check(url, **settings):
    return asyncio.run(probe(target_at(url, **settings)))


@pytest.fixture
def self_signed(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=target")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, SHA256())
    )
    path = tmp_path / "target.pem"
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    path.write_bytes(private + certificate.public_bytes(Encoding.PEM))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    with LedgerTarget(tls=context) as running:
        yield running, path


@pytest.mark.parametrize(("status", "ok"), [(200, True), (302, False), (503, False)])
def test_the_health_path_must_answer_2xx(service, status, ok):
    service.queue(Reply(status))
    credentials = parse_auth({"headers": {"X-Api-Key": "k"}})

    health = check(f"{service.url}/v1", health_path="/up", allowed_paths=(), credentials=credentials)

    assert (health.ok, health.status) == (ok, status)
    [received] = service.requests
    assert (received.method, received.target, received.headers["X-Api-Key"]) == ("GET", "/v1/up", "k")


def test_without_a_health_path_the_probe_only_connects(service):
    assert check(service.url).ok
    assert service.requests == []


@pytest.mark.parametrize("health_path", ["", "/up"])
def test_a_service_that_is_down_fails_the_probe(health_path):
    with refusing_url() as url:
        health = check(url, health_path=health_path)

    assert (health.ok, health.kind) == (False, "refused")


def test_an_untrusted_certificate_fails_the_probe_and_gets_no_request(self_signed):
    service, _ = self_signed

    result = send(target_at(service.url))

    assert (result.outcome, result.kind, result.sent) == ("retry", "tls", False)
    assert check(service.url).kind == "tls"
    assert service.requests == []


def test_a_private_authority_is_trusted_through_the_standard_variable(self_signed):
    service, authority = self_signed
    program = "from tests.replay.transport.sending import *; print(send(target_at(input())).outcome)"

    child = subprocess.run(
        [sys.executable, "-c", program],
        input=service.url,
        env={**os.environ, "SSL_CERT_FILE": str(authority)},
        capture_output=True,
        text=True,
    )

    assert child.stdout == "delivered\n"
