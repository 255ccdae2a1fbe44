import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from django.test import Client

from errors.base.access.people import set_roles

SIGNING_KEY, OTHER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))
VERIFIED = {"email": "oncall@example.com", "email_verified": True}


class Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        url = self.server.url
        public = jwt.algorithms.RSAAlgorithm.to_jwk(SIGNING_KEY.public_key(), as_dict=True)
        metadata = {
            "issuer": url,
            "authorization_endpoint": f"{url}/authorize",
            "token_endpoint": f"{url}/token",
            "userinfo_endpoint": f"{url}/userinfo",
            "jwks_uri": f"{url}/keys",
            "id_token_signing_alg_values_supported": ["RS256"],
        }
        answers = {"/keys": {"keys": [public | {"kid": "1"}]}, "/userinfo": self.server.userinfo}
        self.answer(answers.get(self.path, metadata))

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer({"access_token": "a", "token_type": "Bearer", "id_token": self.server.id_token})

    def answer(self, document):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def sign_in(settings, actor):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    server.url = settings.OIDC_ISSUER = f"http://127.0.0.1:{server.server_port}"
    settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = "errata", "secret"
    assert set_roles(actor, "oncall", ["admin"], email="oncall@example.com") is None

    def go(*, key=SIGNING_KEY, destination="/admin/keys/", userinfo=None, **changes):
        server.userinfo = {"sub": "7"} | (userinfo or {})
        client = Client()
        asked = parse_qs(urlsplit(client.get("/admin/sso/", {"next": destination}).url).query)
        now = int(time.time())
        claims = {"iss": server.url, "aud": "errata", "sub": "7", "iat": now, "exp": now + 60}
        claims |= {"nonce": asked["nonce"][0], "email": "OnCall@example.com", "email_verified": True}
        claims = {name: value for name, value in (claims | changes).items() if value is not None}
        server.id_token = jwt.encode(claims, key, "RS256", headers={"kid": "1"})
        return client.get("/admin/sso/callback/", {"code": "c", "state": asked["state"][0]}, follow=True)

    yield go
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"email_verified": "true"},
        {"email_verified": None, "xms_edov": True},
        {"email_verified": None, "xms_edov": "1"},
        {"email_verified": None, "userinfo": VERIFIED},
    ],
)
def test_a_verified_address_signs_in_to_the_account_that_an_admin_made(sign_in, changes):
    page = sign_in(**changes)
    assert (page.wsgi_request.user.username, page.wsgi_request.path) == ("oncall", "/admin/keys/")


def test_sign_in_never_leads_to_another_site(sign_in):
    assert sign_in(destination="//example.com/").redirect_chain == [("/admin/", 302)]


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"email": "stranger@example.com"}, "Ask an admin"),
        ({"email_verified": False}, "not verified"),
        ({"email_verified": None}, "not verified"),
        ({"email_verified": "false", "xms_edov": True, "userinfo": VERIFIED}, "not verified"),
        ({"email_verified": None, "xms_edov": False}, "not verified"),
        ({"email_verified": None, "userinfo": {"email_verified": True}}, "not verified"),
        ({"email": None, "userinfo": {"email": "oncall@example.com"}}, "not verified"),
        ({"email": None, "userinfo": VERIFIED | {"sub": "8"}}, "sign-on failed"),
        ({"aud": "another-client"}, "sign-on failed"),
        ({"iss": "http://127.0.0.1:1"}, "sign-on failed"),
        ({"nonce": "replayed"}, "sign-on failed"),
        ({"exp": 1}, "sign-on failed"),
        ({"key": OTHER_KEY}, "sign-on failed"),
    ],
)
def test_anything_else_is_refused_with_its_reason(sign_in, changes, told):
    page = sign_in(**changes)
    assert not page.wsgi_request.user.is_authenticated
    assert told in page.text
    assert "Log in with single sign-on" in page.text


def test_without_a_provider_there_is_no_such_way_in(client, db):
    assert "single sign-on" not in client.get("/admin/login/").text
    assert client.get("/admin/sso/").status_code == 404
