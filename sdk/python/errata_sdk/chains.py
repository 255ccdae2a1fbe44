"""Idempotency keys for outgoing writes that are the same when the outer request is replayed."""

import hashlib
import re
import secrets
import threading
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from urllib.parse import quote

from errata_sdk.headers import KEY_HEADER, SEED_HEADER

_SEED = re.compile(r"[0-9a-f]{32}")
_DERIVED_PREFIX = "e44a7a00"

_step: ContextVar[str] = ContextVar("errata_step", default="")


@contextmanager
def step(name: object) -> Iterator[None]:
    """Numbers the block's outgoing writes apart from all others, so their keys do not depend on timing."""
    token = _step.set(f"{_step.get()}{quote(str(name), safe='', errors='replace')}/")
    try:
        yield
    finally:
        _step.reset(token)


def seed_of(
    *, method: str, target: str, headers: Mapping[str, str], user: str | None, tenant: Mapping[str, str]
) -> str:
    if _SEED.fullmatch(offered := headers.get(SEED_HEADER, "")):
        return offered
    if key := headers.get(KEY_HEADER):
        tenant_lines = (f"{name}:{value}" for name, value in sorted(tenant.items()))
        return digest(key, user or "", method, target, *tenant_lines)[:32]
    return random_seed()


def random_seed() -> str:
    return secrets.token_hex(16)


def derived_key(seed: str, method: str, url: str, ordinal: str) -> str:
    return str(uuid.UUID(_DERIVED_PREFIX + digest(seed, method, url, ordinal)[:24], version=4))


def digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="surrogatepass")).hexdigest()


@dataclass(frozen=True)
class Call:
    """An outgoing write. `body_sha256` is None for a streamed body."""

    method: str
    url: str
    body_sha256: str | None


class Chain:
    """One request's seed, and the keys given to its outgoing writes."""

    def __init__(self, seed: str) -> None:
        self.seed = seed
        self._lock = threading.Lock()
        self._made: Counter[tuple[str, str, str]] = Counter()
        self._failed: dict[tuple[str, Call], list[str]] = {}

    def key_for(self, call: Call) -> str:
        """A retry keeps its key. With an ordinal of its own it would shift the keys of later calls."""
        scope = _step.get()
        with self._lock:
            if keys := self._failed.get((scope, call)):
                return keys.pop(0)
            line = (scope, call.method, call.url)
            self._made[line] += 1
            return derived_key(self.seed, call.method, call.url, f"{scope}{self._made[line]}")

    def failed(self, call: Call, key: str) -> None:
        """The next equal call is taken for a retry of this one."""
        if call.body_sha256 is not None:
            with self._lock:
                self._failed.setdefault((_step.get(), call), []).append(key)
