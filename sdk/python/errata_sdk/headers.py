"""Which of a request's headers are credentials, and which name its tenant. Names are lower case."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

APPLIED_HEADER = "Errata-Applied"
CALLER_HEADER = "errata-caller"
SEED_HEADER = "errata-seed"
REPLAY_HEADER = "x-replay-id"
KEY_HEADER = "idempotency-key"

_TENANT_WORDS = frozenset(
    {"tenant", "org", "organization", "account", "workspace", "company", "customer", "shop", "store"}
)
_words = re.compile("[a-z]+").findall
_CREDENTIAL_NAME = re.compile(
    r"passw|passphrase|passcode|secret|credential|cookie|authoriz|authentic|(?<!idempotency.)token|jwt"
    r"|sessi?o?n?.?(id|key)|(api|access|private|auth|app|account|signing|subscription|master).?key|oidc|assertion"
    r"|(?<![a-z])(auth|creds?|pass|pwd|pin|otp|totp|csrf|xsrf|session)[^a-z]*$"
)
_CREDENTIAL_VALUE = re.compile(r"(?i:bearer|basic|token|negotiate) \S+$|eyJ[\w-]+\.[\w-]+\.[\w-]*$")


@lru_cache(maxsize=1024)
def is_credential(name: str) -> bool:
    if _CREDENTIAL_NAME.search(name):
        return True
    words = _words(name)
    return words[-1:] == ["key"] and "idempotency" not in words and _TENANT_WORDS.isdisjoint(words)


@lru_cache(maxsize=256)
def tenant_names(names: tuple[str, ...], listed: frozenset[str]) -> tuple[str, ...]:
    """`listed` is the application's own list, which replaces the default rule."""
    if listed:
        return tuple(name for name in names if name in listed)
    return tuple(
        name for name in names if not _TENANT_WORDS.isdisjoint(_words(name)) and not is_credential(name)
    )


def lower_case(names: Iterable[str]) -> frozenset[str]:
    return frozenset(map(str.lower, names))


class HeaderFilter:
    """Decides which headers may leave the service."""

    def __init__(self, extra: frozenset[str], secret: frozenset[str]) -> None:
        self._extra = extra
        self._secret = secret

    def host_and_tenant(self, headers: Mapping[str, str], tenant_list: frozenset[str]) -> dict[str, str]:
        kept = {"host": headers["host"]} if "host" in headers else {}
        for name in tenant_names(tuple(headers), tenant_list):
            if name not in self._secret and not _CREDENTIAL_VALUE.match(headers[name]):
                kept[name] = headers[name]
        return kept

    def reportable(self, headers: Mapping[str, str], tenant_list: Collection[str]) -> dict[str, str]:
        return {
            name: value
            for name, value in headers.items()
            if name not in self._secret
            and (
                name in self._extra
                or name in tenant_list
                or not (is_credential(name) or _CREDENTIAL_VALUE.match(value))
            )
        }
