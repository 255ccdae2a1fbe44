"""Which of the original's headers go with a replay."""

import re
from collections.abc import Mapping
from functools import lru_cache

from errors.base.masking import MASK, drop_credentials
from errors.logs.headers import SEED_HEADER, tenant_headers
from replay.transport.exceptions import InvalidSettingError, RefusedError, gettext_noop
from replay.transport.wire import HEADER_NAME, has_control

_MEANINGFUL = re.compile(
    r"content-(language|disposition|range)|accept(-language|-charset)?"
    r"|if-(match|none-match|modified-since|unmodified-since)"
    rf"|(?!sec-)(.*-|.*api)?version(-.*)?|{SEED_HEADER}"
)
_NEVER = re.compile(
    # About the connection or the encoding of one message.
    r"connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|http2-settings|host"
    r"|accept-encoding|content-(length|type|encoding)"
    # What a proxy vouches for.
    r"|forwarded|via|(x-)?proxy(-.*)?|x-forwarded(-.*)?|(x-real|(x-|true-|x-cluster-|fastly-)?client)-ip"
    r"|(cf|cloudfront|x-envoy|x-auth-request|x-amzn-oidc|x-goog-iap|x-goog-authenticated|x-ms-client)-.*"
    r"|(x-)?(remote|ssl)-.*|(x-)?client-cert(-.*)?"
    # Another method or path.
    r"|(x-)?(http-)?method(-override)?|x-(original|rewrite|override)-.*|x-host|(x-)?(script-name|path-info)"
    # The portal's own.
    r"|x-replay-.*|webhook-(id|timestamp|signature)|(x-)?idempotency-key|x-correlation-id|errata-caller"
)
# Ours, Sentry's, and what loggers put in place of a whole value.
_MASKED = re.compile(rf"{re.escape(MASK)}|\[(filtered|redacted)\]|\A\*{{3,}}\Z", re.IGNORECASE)
_HOST = re.compile(r"([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?")


def check_extra_header(name: str) -> None:
    """Raises InvalidSettingError."""
    if not HEADER_NAME.fullmatch(name):
        raise InvalidSettingError(
            "extra_headers", gettext_noop("Give only a header's name, such as X-Signature.")
        )
    if _is_forbidden(name.lower()):
        raise InvalidSettingError(
            "extra_headers",
            gettext_noop(
                "%(name)s is never copied: it is a credential, a proxy's header, an override of "
                "the method or path, or one that the portal sets."
            ),
            {"name": name},
        )


def original_headers(
    logged: Mapping[str, str], *, tenant_names: tuple[str, ...], extra_names: tuple[str, ...], host: bool
) -> dict[str, str]:
    """By lower-case name. Raises RefusedError where leaving one out would change what the request means."""
    tenant = tenant_headers(logged, tenant_names)
    host = host or "host" in tenant
    chosen = {}
    for spelled, value in logged.items():
        name = spelled.lower()
        if (host and name == "host") or _is_sent(name, extra_names, name in tenant):
            chosen[name] = value.strip(" \t")
    if tenant.keys() - chosen.keys():
        raise RefusedError("tenant_not_sent")
    if host and not _HOST.fullmatch(chosen.get("host", "")):
        raise RefusedError("no_host")
    if not all(HEADER_NAME.fullmatch(name) and not has_control(value) for name, value in chosen.items()):
        raise RefusedError("bad_header")
    return {name: value for name, value in chosen.items() if value}


def check_unmasked(headers: Mapping[str, str]) -> None:
    """Raises RefusedError for a value that was hidden before it reached the portal."""
    if any(map(_MASKED.search, headers.values())):
        raise RefusedError("masked_header")


@lru_cache(maxsize=4096)
def _is_sent(name: str, extra_names: tuple[str, ...], is_tenant: bool) -> bool:
    wanted = is_tenant or name in extra_names or _MEANINGFUL.fullmatch(name.replace("_", "-"))
    return bool(wanted) and not _is_forbidden(name)


def _is_forbidden(name: str) -> bool:
    # CGI and WSGI read an underscore as a hyphen.
    return bool(_NEVER.fullmatch(name.replace("_", "-"))) or not drop_credentials({name: ""})[0]
