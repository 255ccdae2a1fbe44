"""What a target keeps encrypted."""

from functools import lru_cache
from typing import Any

import msgspec

from errors.base.vault.keyring import seal, unseal
from replay.transport.credentials import AUTH_KINDS


class Secrets(msgspec.Struct, frozen=True):
    # The newest first. Two are in use during a rotation.
    signing: tuple[str, ...] = ()
    auth: dict[str, Any] | None = None
    # The arguments of a KafkaConnection.
    connection: dict[str, str] = {}
    broker_url: str = ""

    @staticmethod
    def unsealed(sealed: bytes | memoryview) -> "Secrets":
        return msgspec.json.decode(unseal(sealed), type=Secrets)

    def sealed(self) -> bytes:
        return seal(msgspec.json.encode(self))

    @property
    def auth_kinds(self) -> list[str]:
        return [name for name in AUTH_KINDS if (self.auth or {}).get(name)]

    def values(self) -> set[str]:
        """What must be masked if the target's answer quotes it."""
        auth = self.auth or {}
        headers = [value.strip() for value in (auth.get("headers") or {}).values()]
        keys = [(auth.get("jwt") or {}).get("key", ""), self.connection.get("sasl_password", "")]
        return {*self.signing, *headers, *(value.rpartition(" ")[2] for value in headers), *keys} - {""}


@lru_cache(maxsize=256)
def has_credentials(sealed: bytes) -> bool:
    return bool(Secrets.unsealed(sealed).auth_kinds)
