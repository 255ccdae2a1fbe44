"""Whom a target's connections trust, and the certificate that they show."""

import secrets
import ssl
from dataclasses import dataclass, field
from functools import lru_cache
from tempfile import NamedTemporaryFile

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat

from replay.transport.exceptions import InvalidSettingError, gettext_noop


@dataclass(frozen=True, slots=True)
class ClientCertificate:
    """Both in PEM. The certificate may be followed by its intermediates."""

    certificate: str
    key: str = field(repr=False)


@lru_cache(maxsize=256)
def tls_context(ca_certificates: str, client: ClientCertificate | None) -> ssl.SSLContext:
    """Trusts only `ca_certificates`, or without them the system's. Raises InvalidSettingError."""
    if "PRIVATE KEY" in ca_certificates:
        raise InvalidSettingError(
            "ca_certificates", gettext_noop("Leave the private key out: this setting is not secret.")
        )
    try:
        context = ssl.create_default_context(
            cadata=_certificates(ca_certificates) if ca_certificates else None
        )
    except (ValueError, x509.InvalidVersion, ssl.SSLError):
        raise InvalidSettingError(
            "ca_certificates", gettext_noop("Give one or more certificates in PEM form.")
        ) from None
    if ca_certificates:
        # So that an intermediate CA is enough, as it is by default from Python 3.13.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.set_alpn_protocols(["http/1.1"])
    if client is not None:
        _load_client(context, client)
    return context


def _certificates(text: str) -> str:
    """Without the comments between them, which `ssl` refuses unless they are ASCII."""
    found = x509.load_pem_x509_certificates(text.encode())
    return "".join(certificate.public_bytes(Encoding.PEM).decode() for certificate in found)


def _load_client(context: ssl.SSLContext, client: ClientCertificate) -> None:
    # `ssl` reads a key only from a file, so it is written under a password that stays in memory.
    password = secrets.token_hex(32).encode()
    try:
        key = serialization.load_pem_private_key(client.key.encode(), password=None)
        locked = key.private_bytes(
            Encoding.PEM, PrivateFormat.PKCS8, serialization.BestAvailableEncryption(password)
        )
        with NamedTemporaryFile(buffering=0) as file:
            file.write(_certificates(client.certificate).encode() + locked)
            context.load_cert_chain(file.name, password=password)
    except (ValueError, TypeError, UnsupportedAlgorithm, x509.InvalidVersion, ssl.SSLError):
        raise InvalidSettingError(
            "auth",
            gettext_noop(
                "A client certificate needs its own private key, both in PEM form, without a passphrase."
            ),
        ) from None
