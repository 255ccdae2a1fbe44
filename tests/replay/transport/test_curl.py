import os
import subprocess

import pytest

from replay.transport.credentials import parse_auth
from replay.transport.curl import as_curl
from tests.replay.transport.sending import saved, target_at

TRICKY = """it's $(echo x) `echo y` "$HOME" \\ !!"""


@pytest.mark.parametrize(
    "body",
    [f"{TRICKY}\nГРЕЧКА\n".encode(), b"@body.json", bytes(range(256)), b"a\r\nb", b"x" * 200_000, b""],
    ids=["text", "at sign", "binary", "line ends", "large", "empty"],
)
def test_the_pasted_command_sends_the_same_request(service, tmp_path, body):
    request = saved(method="PUT", endpoint="/a'b/$x?f[1-2]={a,b}&c", body=body, correlation_id=TRICKY)
    command = as_curl(target_at(service.url), request)

    subprocess.run(["sh"], input=command.encode(), cwd=tmp_path, env={"PATH": os.environ["PATH"]}, check=True)

    [received] = service.requests
    assert (received.method, received.target, received.body) == ("PUT", request.endpoint, body)
    assert received.headers["X-Correlation-ID"] == TRICKY
    assert "Content-Type" not in received.headers


def test_the_command_holds_no_credentials_or_signature():
    target = target_at("http://127.0.0.1", credentials=parse_auth({"headers": {"X-Key": "hidden"}}))

    command = as_curl(target, saved(content_type="application/json"))

    assert "hidden" not in command
    assert "webhook" not in command
    assert command.endswith("""--data-raw '{"price": 1.10}'""")
