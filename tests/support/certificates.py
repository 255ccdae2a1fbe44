"""A private certificate authority."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class Authority:
    def __init__(self, name="Test CA"):
        self._key, self._name = ec.generate_private_key(ec.SECP256R1()), _named(name)
        only_signs_certificates = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
        self.pem = self._signed(
            self._name, self._key, x509.BasicConstraints(True, None), only_signs_certificates
        )

    def issue(self, name, address="127.0.0.1"):
        """As a target's `auth.tls` takes it."""
        key = ec.generate_private_key(ec.SECP256R1())
        addresses = x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))])
        return {
            "certificate": self._signed(_named(name), key, addresses),
            "key": key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode(),
        }

    def server_context(self, folder):
        """For a server on 127.0.0.1. Its clients find this authority in the folder's ca.pem."""
        (folder / "ca.pem").write_text(self.pem)
        (folder / "server.pem").write_text("".join(self.issue("server").values()))
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(folder / "server.pem")
        return context

    def _signed(self, subject, key, *extensions):
        now, day = datetime.now(UTC), timedelta(days=1)
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        own_id = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        issuer_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        for extension in (*extensions, own_id, issuer_id):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, SHA256()).public_bytes(Encoding.PEM).decode()


def _named(name):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
