import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from replay.transport.credentials import parse_auth
from replay.transport.exceptions import InvalidSettingError
from tests.replay.transport.sending import SECRET, saved, send, target_at

KEY = "a shared secret that is long enough"
EC_KEY = ec.generate_private_key(ec.SECP256R1())
PUBLIC_PEM = EC_KEY.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def pem(key):
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()


def token_sent(service, auth, user_id):
    send(target_at(service.url, credentials=parse_auth(auth)), saved(user_id=user_id))
    return service.requests[-1].headers["Authorization"].removeprefix("Bearer ")


def test_a_short_lived_token_names_the_user_beside_the_fixed_headers(service):
    claims = {"aud": "orders", "uid": "{user_id}"}
    auth = {"headers": {"X-Api-Key": "k"}, "jwt": {"key": KEY, "algorithm": "HS256", "claims": claims}}

    seen = jwt.decode(token_sent(service, auth, "Пётр"), KEY, ["HS256"], audience="orders")

    assert (seen["sub"], seen["uid"], seen["exp"] - seen["iat"]) == ("Пётр", "Пётр", 300)
    assert service.requests[0].headers["X-Api-Key"] == "k"


def test_a_token_for_no_user_names_nobody(service):
    token = token_sent(service, {"jwt": {"key": KEY, "claims": {"uid": "{user_id}"}}}, "")

    assert set(jwt.decode(token, KEY, ["HS256"])) == {"iat", "exp", "jti"}


@pytest.mark.parametrize(
    ("algorithm", "key"),
    [
        ("RS256", rsa.generate_private_key(65537, 2048)),
        ("ES256", EC_KEY),
        ("EdDSA", ed25519.Ed25519PrivateKey.generate()),
    ],
)
def test_a_private_key_signs_tokens(service, algorithm, key):
    token = token_sent(service, {"jwt": {"key": pem(key), "algorithm": algorithm}}, "u1")

    assert jwt.decode(token, key.public_key(), [algorithm])["sub"] == "u1"


@pytest.mark.parametrize(
    ("auth", "cause"),
    [
        ("Bearer x", "JSON object"),
        ({"Authorization": KEY}, "only these members"),
        ({"headers": ["a"]}, "JSON object"),
        ({"headers": {"X Key": "a"}}, "header name"),
        ({"headers": {"X-Key": f"{KEY}\r\nb: c"}}, "one line"),
        ({"headers": {"X-Key": 1}}, "one line"),
        ({"headers": {"X-Key": "a", "x-key": "b"}}, "twice"),
        ({"headers": {"idempotency-key": "a"}}, "itself"),
        ({"headers": {"authorization": "a"}, "jwt": {"key": KEY}}, "cannot also"),
        ({"jwt": {}}, "auth.jwt.key"),
        ({"jwt": {"key": KEY, "algorithm": "none"}}, "one of"),
        ({"jwt": {"key": KEY, "algorithm": []}}, "one of"),
        ({"jwt": {"key": KEY, "claims": {"sub": "admin"}}}, "itself"),
        ({"jwt": {"key": KEY, "claims": {"exp": 1}}}, "itself"),
        ({"jwt": {"key": KEY, "claims": {"iss": 1}}}, "iss"),
        ({"jwt": {"key": "\ud800"}}, "cannot sign"),
        ({"jwt": {"key": KEY, "algorithm": "RS256"}}, "cannot sign"),
        ({"jwt": {"key": pem(EC_KEY), "algorithm": "RS256"}}, "cannot sign"),
        ({"jwt": {"key": pem(EC_KEY), "algorithm": "HS256"}}, "cannot sign"),
        ({"jwt": {"key": PUBLIC_PEM, "algorithm": "ES256"}}, "cannot sign"),
    ],
)
def test_bad_auth_names_the_cause_and_quotes_no_secret(auth, cause):
    with pytest.raises(InvalidSettingError, match=cause) as error:
        parse_auth(auth)

    assert KEY not in str(error.value)


def test_a_printed_target_shows_no_secret():
    credentials = parse_auth({"headers": {"X-Key": KEY}, "jwt": {"key": KEY}})

    printed = repr(target_at("http://127.0.0.1", credentials=credentials))

    assert KEY not in printed
    assert SECRET not in printed
