import asyncio
import os
import shutil
import socket
import ssl
import threading
from contextlib import suppress

import pytest
import uvloop

from portal.stack.process import Process
from replay.transport.credentials import parse_auth
from replay.transport.exceptions import InvalidSettingError
from replay.transport.http import HttpSender
from replay.transport.probe import probe
from tests.replay.transport.sending import saved, send, target_at
from tests.support.certificates import Authority
from tests.support.ports import free_port
from tests.support.replaying import add_failures, add_target, counts, replay

OURS, FOREIGN = Authority(), Authority("Another CA")
CLIENT = OURS.issue("errata")
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
  uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_protocols TLSv1.2 TLSv1.3;
    ssl_certificate server.pem; ssl_certificate_key server.pem;
    ssl_client_certificate ca.pem; ssl_verify_client on;
    location / {{ proxy_pass {service}; proxy_set_header X-Client $ssl_client_s_dn; }}
  }}
}}
"""


def secured(url, authority=OURS, client=CLIENT):
    return target_at(url, ca_certificates=authority.pem, credentials=parse_auth({"tls": client}))


@pytest.fixture
def files(tmp_path):
    (tmp_path / "server.pem").write_text("".join(OURS.issue("orders").values()))
    (tmp_path / "ca.pem").write_text(OURS.pem)
    return tmp_path


@pytest.fixture
def nginx(service, files):
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "This test needs nginx."
    port = free_port()
    (files / "nginx.conf").write_text(NGINX.format(port=port, service=service.url))
    command = [program, "-p", str(files), "-c", "nginx.conf", "-e", "stderr"]
    process, url = (
        Process("nginx", command, dict(os.environ), files / "nginx.log"),
        f"https://127.0.0.1:{port}",
    )
    process.start()
    try:
        process.wait_until(lambda: asyncio.run(probe(secured(url))).kind != "refused")
        yield url
    finally:
        process.kill()


def test_a_job_passes_a_proxy_that_wants_a_client_certificate(actor, nginx, service):
    add_target(actor, nginx, ca_certificates=f"# Наш центр\r\n{OURS.pem}", auth={"tls": CLIENT})

    job = replay(actor, add_failures(actor.application, 2))

    assert counts(job) == {"delivered": 2}
    assert [each.headers["X-Client"] for each in service.applied] == ["CN=errata"] * 2


def test_nothing_passes_unless_each_side_trusts_the_other(nginx, service):
    targets = [
        target_at(nginx),
        secured(nginx, authority=FOREIGN),
        secured(nginx.replace("127.0.0.1", "localhost")),
        secured(nginx, client=None),
        secured(nginx, client=FOREIGN.issue("errata")),
    ]

    results = [(result.outcome, result.kind) for result in map(send, targets)]

    assert results == [("retry", "tls")] * 3 + [("rejected", "http_400")] * 2
    assert service.requests == []


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
@pytest.mark.parametrize("client", [None, FOREIGN.issue("errata")], ids=["none", "foreign"])
def test_a_certificate_refused_after_the_request_was_written_leaves_no_doubt(files, run, client):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=files / "ca.pem")
    context.load_cert_chain(files / "server.pem")
    context.verify_mode, context.minimum_version = ssl.CERT_REQUIRED, ssl.TLSVersion.TLSv1_3

    def refuse(listener):
        # The copy keeps the socket open, so that no reset overtakes the alert.
        with listener.accept()[0] as plain, plain.dup() as copy, suppress(OSError):
            with suppress(ssl.SSLError):
                context.wrap_socket(plain, server_side=True)
            while copy.recv(4096):
                pass

    async def attempt(url):
        async with HttpSender(secured(url, client=client)) as sender:
            return await sender.send(saved())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=refuse, args=[listener], daemon=True).start()
        result = run(attempt(f"https://127.0.0.1:{listener.getsockname()[1]}"))

    assert (result.outcome, result.kind) == ("retry", "client_certificate")


@pytest.mark.parametrize(
    ("url", "authority", "client", "cause"),
    [
        ("https://127.0.0.1", "not PEM", None, "certificates in PEM"),
        ("https://127.0.0.1", OURS.pem + CLIENT["key"], None, "Leave the private key out"),
        ("https://127.0.0.1", "", {"certificate": CLIENT["certificate"]}, "go together"),
        ("https://127.0.0.1", "", CLIENT | {"key": OURS.issue("other")["key"]}, "its own private key"),
        ("https://127.0.0.1", "", CLIENT | {"key": "\ud800"}, "its own private key"),
        ("http://127.0.0.1", "", CLIENT, "https://"),
    ],
    ids=range(6),
)
def test_a_setting_that_cannot_work_names_its_cause(url, authority, client, cause):
    with pytest.raises(InvalidSettingError, match=cause):
        target_at(url, ca_certificates=authority, credentials=parse_auth({"tls": client}))
