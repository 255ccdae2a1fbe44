"""How to reach a cluster, and what an admin has set for re-driving to it."""

import re
from dataclasses import dataclass, field, fields
from fnmatch import fnmatchcase
from typing import Any

from replay.kafka.headers import TOPIC_NAME
from replay.transport.exceptions import InvalidSettingError, RefusedError, gettext_noop
from replay.transport.target import check_timeout

SECURITY_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
SASL_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
# Java clients place keys by murmur2; librdkafka's own default is consistent_random.
PARTITIONERS = ("murmur2_random", "consistent_random", "fnv1a_random", "murmur2", "consistent", "fnv1a")

_SERVER = re.compile(r"([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?")
_UNUSABLE_TEXT = re.compile(r"[\x00\ud800-\udfff]")


@dataclass(frozen=True, slots=True, kw_only=True)
class KafkaConnection:
    """Raises InvalidSettingError. Without `security_protocol`, any credential or certificate means TLS."""

    bootstrap_servers: str
    security_protocol: str = ""
    sasl_mechanism: str = "PLAIN"
    sasl_username: str = ""
    sasl_password: str = field(default="", repr=False)
    ssl_ca_pem: str = field(default="", repr=False)
    ssl_certificate_pem: str = field(default="", repr=False)
    ssl_key_pem: str = field(default="", repr=False)
    ssl_key_password: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if not isinstance(value, str) or _UNUSABLE_TEXT.search(value):
                raise InvalidSettingError(
                    setting.name, gettext_noop("%(name)s must be plain text."), {"name": setting.name}
                )
        if not all(_SERVER.fullmatch(server.strip()) for server in self.bootstrap_servers.split(",")):
            raise InvalidSettingError(
                "bootstrap_servers", gettext_noop("List brokers as host:port, separated by commas.")
            )
        _check_choice("security_protocol", self._protocol, SECURITY_PROTOCOLS)
        _check_choice("sasl_mechanism", self.sasl_mechanism.upper(), SASL_MECHANISMS)
        if not self._protocol.startswith("SASL") == bool(self.sasl_username) == bool(self.sasl_password):
            raise InvalidSettingError(
                "sasl_username",
                gettext_noop("A SASL protocol, a user name and a password go together: set all or none."),
            )
        if bool(self.ssl_certificate_pem) != bool(self.ssl_key_pem):
            raise InvalidSettingError(
                "ssl_key_pem", gettext_noop("A client certificate and its key go together.")
            )
        if self._has_certificates and not self._protocol.endswith("SSL"):
            raise InvalidSettingError("security_protocol", gettext_noop("Certificates need SSL or SASL_SSL."))

    @property
    def _has_certificates(self) -> bool:
        return bool(self.ssl_ca_pem or self.ssl_certificate_pem)

    @property
    def _protocol(self) -> str:
        implied = "SASL_SSL" if self.sasl_username else "SSL" if self._has_certificates else "PLAINTEXT"
        return self.security_protocol.upper() or implied

    def client_config(self) -> dict[str, Any]:
        config = {
            "bootstrap.servers": "".join(self.bootstrap_servers.split()),
            "client.id": "errata",
            "security.protocol": self._protocol,
            "sasl.mechanism": self.sasl_mechanism.upper() if self.sasl_username else "",
            "sasl.username": self.sasl_username,
            "sasl.password": self.sasl_password,
            "ssl.ca.pem": self.ssl_ca_pem,
            "ssl.certificate.pem": self.ssl_certificate_pem,
            "ssl.key.pem": self.ssl_key_pem,
            "ssl.key.password": self.ssl_key_password,
        }
        return {name: value for name, value in config.items() if value}

    def consumer_config(self, group_id: str) -> dict[str, Any]:
        """An offset is committed only once the caller has stored it, which it does after its own commit."""
        return self.client_config() | {
            "group.id": group_id,
            "enable.auto.offset.store": False,
            "auto.offset.reset": "earliest",
        }


@dataclass(frozen=True, slots=True, kw_only=True)
class KafkaTarget:
    """Raises InvalidSettingError. `allowed_topics` holds names or globs; an empty list allows nothing."""

    connection: KafkaConnection
    allowed_topics: tuple[str, ...]
    partitioner: str = PARTITIONERS[0]
    timeout_seconds: float = 15

    def __post_init__(self) -> None:
        _check_choice("partitioner", self.partitioner, PARTITIONERS)
        check_timeout(self.timeout_seconds)
        if not all(TOPIC_NAME.fullmatch(glob.replace("*", "x")) for glob in self.allowed_topics):
            raise InvalidSettingError(
                "allowed_topics",
                gettext_noop("A topic has only Latin letters, digits, '.', '_' and '-'; '*' matches any."),
            )

    def check_topic(self, topic: str) -> None:
        """Raises RefusedError."""
        if not TOPIC_NAME.fullmatch(topic) or not any(fnmatchcase(topic, g) for g in self.allowed_topics):
            raise RefusedError("topic_not_allowed")

    def producer_config(self) -> dict[str, Any]:
        return self.connection.client_config() | {
            "enable.idempotence": True,
            "partitioner": self.partitioner,
            # The client gives up before we do, so that it does not write a record we have reported on.
            "message.timeout.ms": max(10, int(self.timeout_seconds * 500)),
            "linger.ms": 1,
            # The topic's own limit decides, not the client's default of 1 MB.
            "message.max.bytes": 100_000_000,
        }


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InvalidSettingError(
            name,
            gettext_noop("%(name)s must be one of %(choices)s."),
            {"name": name, "choices": ", ".join(choices)},
        )
