"""Signing in through the real oidc-provider, whose ID token has no email address."""

import re
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest
from django.test import Client

from errors.base.access.people import set_roles
from errors.base.accounts.sso import CALLBACK_PATH
from portal.stack.process import Process
from tests.support.ports import free_port

pytestmark = pytest.mark.slow


@pytest.fixture
def provider(settings, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("provider"), tmp_path / "provider")
    install = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"]
    subprocess.run(install, cwd=folder, check=True)
    port = free_port()
    command = ["node", folder / "serve.js", str(port), settings.PUBLIC_URL + CALLBACK_PATH]
    process = Process("oidc-provider", command, log=tmp_path / "provider.log")
    process.start()
    process.wait_until(lambda: "listening" in process.log.read_text())
    settings.OIDC_ISSUER = f"http://127.0.0.1:{port}"
    settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = "errata", "secret"
    yield
    process.kill()


def sign_in(name):
    client = Client()
    with httpx.Client(trust_env=False, timeout=60) as browser:
        answer = browser.get(client.get("/admin/sso/", {"next": "/admin/keys/"}).url)
        while CALLBACK_PATH not in answer.headers.get("Location", ""):
            if answer.next_request:
                answer = browser.send(answer.next_request)
            else:
                prompt = re.search(r'name="prompt" value="(\w+)"', answer.text)[1]
                answer = browser.post(answer.url, data={"prompt": prompt, "login": name, "password": "any"})
    return client.get(answer.next_request.url.raw_path.decode(), follow=True)


def test_only_a_verified_user_with_an_account_gets_in(provider, actor):
    for name in ("oncall", "unverified"):
        set_roles(actor, name, ["admin"], email=f"{name}@example.com")

    request = sign_in("oncall").wsgi_request

    assert (request.user.username, request.path) == ("oncall", "/admin/keys/")
    assert "has not verified your email" in sign_in("unverified").text
    assert "Ask an admin to add stranger@example.com" in sign_in("stranger").text
