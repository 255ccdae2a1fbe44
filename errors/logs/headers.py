"""What a request's headers mean: which name its tenant, and which are safe to show."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache

# Lets a service derive the same keys for its own calls when the request is replayed.
SEED_HEADER = "errata-seed"
CALLER_HEADER = "errata-caller"

_TENANT_WORDS = frozenset(
    {"tenant", "org", "organization", "account", "workspace", "company", "customer", "shop", "store"}
)
_HARMLESS = re.compile(
    r"(accept|content|if|sec-fetch|sec-ch-ua|x-b3|x-forwarded-(host|port|proto)|x-replay)(-.*)?|(.*-)?version"
    r"|(x-)?(request|correlation|trace)-id|(x-)?idempotency-key|traceparent|sentry-trace|x-amzn-trace-id"
    r"|host|origin|user-agent|date|connection|keep-alive|transfer-encoding|te|expect|range|prefer|priority"
    rf"|cache-control|pragma|dnt|via|x-screen|x-requested-with|{SEED_HEADER}|{CALLER_HEADER}"
)


def tenant_headers(headers: Mapping[str, str], listed: Collection[str]) -> dict[str, str]:
    """By lower-case name, sorted. `listed` is the application's own list, which replaces the default rule."""
    found = [(name.lower(), value.strip()) for name, value in headers.items() if _is_tenant(name, listed)]
    return {name: value for name, value in sorted(found) if value}


def is_harmless(name: str, listed: Collection[str]) -> bool:
    """Any other header may hold a secret under a name that masking does not know."""
    return _is_known(name) or _is_tenant(name, listed)


def header(headers: Mapping[str, str], name: str) -> str:
    """`name` is in lower case."""
    return next((value for each, value in headers.items() if each.lower() == name), "")


def _is_tenant(name: str, listed: Collection[str]) -> bool:
    return name.lower() in map(str.lower, listed) if listed else _has_tenant_word(name)


@lru_cache(maxsize=1024)
def _has_tenant_word(name: str) -> bool:
    return not _TENANT_WORDS.isdisjoint(re.split("[^a-z]+", name.lower()))


@lru_cache(maxsize=1024)
def _is_known(name: str) -> bool:
    return _HARMLESS.fullmatch(name.lower()) is not None
