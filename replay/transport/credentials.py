"""How the portal proves itself to a service that does not check signatures: a target's `auth`."""

import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from joserfc import jwk, jwt
from joserfc.errors import JoseError

from replay.transport.exceptions import InvalidSettingError, gettext_noop
from replay.transport.tls import ClientCertificate
from replay.transport.wire import HEADER_NAME, is_plain

AUTH_KINDS = ("headers", "jwt", "tls")
USER_PLACEHOLDER = "{user_id}"
JWT_LIFETIME_SECONDS = 300
# Verifiers refuse a token issued in their future.
_CLOCK_SKEW_SECONDS = 30
JWT_ALGORITHMS = (
    *(f"{family}{bits}" for family in ("HS", "RS", "PS", "ES") for bits in (256, 384, 512)),
    "EdDSA",
)
_KEY_CLASSES: dict[str, type[jwk.Key]] = {
    "HS": jwk.OctKey,
    "RS": jwk.RSAKey,
    "PS": jwk.RSAKey,
    "ES": jwk.ECKey,
    "Ed": jwk.OKPKey,
}

_RESERVED_HEADER = re.compile(
    r"content-(length|type|encoding)|transfer-encoding|connection|upgrade|expect|te|trailer"
    r"|idempotency-key|x-correlation-id|webhook-(id|timestamp|signature)|errata-seed"
    r"|x-replay-(id|attempt|user|signed-headers|headers-signature)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True, kw_only=True)
class JwtMinter:
    key: Any = field(repr=False)
    algorithm: str
    claims: Mapping[str, Any]

    def mint(self, user_id: str, *, now: int) -> str:
        """`sub`, and any claim set to "{user_id}", name the user; they are left out when there is none."""
        claims = {
            name: user_id if value == USER_PLACEHOLDER else value
            for name, value in {**self.claims, "sub": USER_PLACEHOLDER}.items()
            if user_id or value != USER_PLACEHOLDER
        }
        issued = now - _CLOCK_SKEW_SECONDS
        claims |= {"iat": issued, "exp": issued + JWT_LIFETIME_SECONDS, "jti": uuid.uuid4().hex}
        return jwt.encode({"alg": self.algorithm}, claims, self.key, [self.algorithm])


@dataclass(frozen=True, slots=True, kw_only=True)
class Credentials:
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    jwt: JwtMinter | None = None
    tls: ClientCertificate | None = None

    def headers_for(self, user_id: str, *, now: int) -> dict[str, str]:
        if self.jwt is None:
            return dict(self.headers)
        return {**self.headers, "Authorization": f"Bearer {self.jwt.mint(user_id, now=now)}"}


def parse_auth(auth: object) -> Credentials:
    """Reads `{"headers": {...}, "jwt": {"key", "algorithm", "claims"}, "tls": {"certificate", "key"}}`.

    Any part may be absent. Raises InvalidSettingError.
    """
    parts = _object(auth, "auth", members=AUTH_KINDS)
    headers = _fixed_headers(_object(parts.get("headers"), "auth.headers"))
    tls = None if parts.get("tls") is None else _client_certificate(parts["tls"])
    if parts.get("jwt") is None:
        return Credentials(headers=headers, tls=tls)
    if "authorization" in map(str.lower, headers):
        raise _invalid(
            gettext_noop("The JWT goes in the Authorization header, so auth.headers cannot also set it.")
        )
    settings = _object(parts["jwt"], "auth.jwt", members=("key", "algorithm", "claims"))
    return Credentials(headers=headers, jwt=_minter(settings), tls=tls)


def _client_certificate(value: object) -> ClientCertificate:
    match _object(value, "auth.tls", members=("certificate", "key")):
        case {"certificate": str(certificate), "key": str(key)} if certificate and key:
            return ClientCertificate(certificate, key)
    raise _invalid(gettext_noop("A client certificate and its key go together."))


def _fixed_headers(headers: dict[str, Any]) -> dict[str, str]:
    for name, value in headers.items():
        if not HEADER_NAME.fullmatch(name):
            raise _invalid(
                gettext_noop("A header name in auth.headers has a space, a colon or another forbidden sign.")
            )
        if _RESERVED_HEADER.fullmatch(name):
            raise _invalid(gettext_noop("The portal sets the %(name)s header itself."), {"name": name})
        if not isinstance(value, str) or not is_plain(value.strip()):
            raise _invalid(
                gettext_noop("The value of the %(name)s header must be one line of ASCII text."),
                {"name": name},
            )
    if len({name.lower() for name in headers}) < len(headers):
        raise _invalid(gettext_noop("auth.headers names the same header twice."))
    return {name: value.strip() for name, value in headers.items()}


def _minter(settings: dict[str, Any]) -> JwtMinter:
    key, algorithm = settings.get("key"), settings.get("algorithm", "HS256")
    claims = _object(settings.get("claims"), "auth.jwt.claims")
    if algorithm not in JWT_ALGORITHMS:
        raise _invalid(
            gettext_noop("auth.jwt.algorithm must be one of %(choices)s."),
            {"choices": ", ".join(JWT_ALGORITHMS)},
        )
    if not isinstance(key, str) or not key:
        raise _invalid(gettext_noop("auth.jwt.key must be the shared secret, or a private key in PEM form."))
    if claims.keys() & {"iat", "exp", "jti"} or claims.get("sub", USER_PLACEHOLDER) != USER_PLACEHOLDER:
        raise _invalid(gettext_noop("The portal sets the sub, iat, exp and jti claims itself."))
    if not isinstance(claims.get("iss", ""), str):
        raise _invalid(gettext_noop("The iss claim must be text."))
    try:
        # Parsed once, because loading an RSA key takes far longer than signing with it.
        minter = JwtMinter(key=_signing_key(key, algorithm), algorithm=algorithm, claims=claims)
        minter.mint("trial", now=0)
    except (JoseError, UnsupportedAlgorithm, AttributeError, TypeError, ValueError):
        raise _invalid(
            gettext_noop(
                "auth.jwt.key cannot sign with %(algorithm)s. HS algorithms take a shared "
                "secret; the others take a matching private key in PEM form, without a "
                "passphrase."
            ),
            {"algorithm": algorithm},
        ) from None
    return minter


def _signing_key(text: str, algorithm: str) -> jwk.Key:
    kind = _KEY_CLASSES[algorithm[:2]]
    if kind is jwk.OctKey and "-----BEGIN " in text:
        raise ValueError("A key in PEM form is no shared secret.")
    return kind.import_key(text)


def _object(value: object, name: str, members: tuple[str, ...] = ()) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise _invalid(gettext_noop("%(name)s must be a JSON object."), {"name": name})
    if members and not value.keys() <= set(members):
        raise _invalid(
            gettext_noop("%(name)s takes only these members: %(choices)s."),
            {"name": name, "choices": ", ".join(members)},
        )
    return value


def _invalid(message: str, values: dict[str, str] | None = None) -> InvalidSettingError:
    return InvalidSettingError("auth", message, values)
