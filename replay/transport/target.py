"""What an admin has set for one HTTP service."""

import ssl
from collections.abc import Iterable
from dataclasses import dataclass, field

from yarl import URL

from replay.transport.credentials import Credentials
from replay.transport.destination import check_allowed, clean_base_url, clean_endpoint
from replay.transport.exceptions import InvalidSettingError, RefusedError, gettext_noop
from replay.transport.failure_rules import FailureRule
from replay.transport.headers import check_extra_header
from replay.transport.signing import secret_key
from replay.transport.tls import tls_context

KNOWN_METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")
DEFAULT_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
DEFAULT_PATHS = ("/*",)


@dataclass(frozen=True, slots=True, kw_only=True)
class HttpTarget:
    """Raises InvalidSettingError when built from settings that cannot work.

    Paths are relative to the base URL. In a glob, `*` also matches slashes.
    An empty allow-list allows nothing.
    """

    base_url: str
    signing_secrets: tuple[str, ...] = field(repr=False)
    allowed_paths: tuple[str, ...] = DEFAULT_PATHS
    allowed_methods: tuple[str, ...] = DEFAULT_METHODS
    timeout_seconds: float = 15
    idempotent: bool = False
    credentials: Credentials = field(default_factory=Credentials)
    health_path: str = ""
    applied_path: str = ""
    # The application's list; empty for the default rule.
    tenant_headers: tuple[str, ...] = ()
    extra_headers: tuple[str, ...] = ()
    serves_hosts: bool = False
    failure_rules: tuple[FailureRule, ...] = ()
    ca_certificates: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "base_url", clean_base_url(self.base_url))
        object.__setattr__(self, "allowed_methods", tuple(name.upper() for name in self.allowed_methods))
        if not set(self.allowed_methods) <= set(KNOWN_METHODS):
            raise InvalidSettingError(
                "allowed_methods",
                gettext_noop("Choose from %(choices)s."),
                {"choices": ", ".join(KNOWN_METHODS)},
            )
        check_globs("allowed_paths", self.allowed_paths)
        check_timeout(self.timeout_seconds)
        if not self.signing_secrets:
            raise InvalidSettingError(
                "signing_secrets", gettext_noop("Every request is signed, so a secret is needed.")
            )
        for secret in self.signing_secrets:
            secret_key(secret)
        _check_path("health_path", self.health_path, example="/healthz")
        _check_path("applied_path", self.applied_path, example="/errata/applied")
        for name in self.extra_headers:
            check_extra_header(name)
        object.__setattr__(self, "extra_headers", tuple(map(str.lower, self.extra_headers)))
        if self.serves_hosts and "host" in map(str.lower, self.credentials.headers):
            raise InvalidSettingError(
                "serves_hosts", gettext_noop("The original Host is sent, so auth cannot fix one.")
            )
        if (self.ca_certificates or self.credentials.tls) and self.tls is None:
            raise InvalidSettingError(
                "base_url", gettext_noop("Certificates need a base URL that starts with https://.")
            )

    @property
    def host(self) -> str:
        return URL(self.base_url, encoded=True).host_port_subcomponent or ""

    @property
    def tls(self) -> ssl.SSLContext | None:
        if not self.base_url.startswith("https:"):
            return None
        return tls_context(self.ca_certificates, self.credentials.tls)

    def url_for(self, method: str, endpoint: str) -> str:
        """The encoded URL that a logged request goes to, always below the base URL. Raises RefusedError."""
        # Upper-casing turns some non-ASCII letters into ASCII ones.
        if not method.isascii() or method.upper() not in self.allowed_methods:
            raise RefusedError("method_not_allowed")
        cleaned = clean_endpoint(endpoint)
        check_allowed(cleaned, self.allowed_paths)
        return self.base_url + cleaned


def check_globs(setting: str, globs: Iterable[str]) -> None:
    if not all(glob.startswith(("/", "*")) for glob in globs):
        raise InvalidSettingError(setting, gettext_noop("Each path starts with '/', as in /orders/*."))


def _check_path(setting: str, path: str, *, example: str) -> None:
    try:
        clean_endpoint(path or "/")
    except RefusedError:
        raise InvalidSettingError(
            setting, gettext_noop("Give a plain path, such as %(example)s."), {"example": example}
        ) from None


def check_timeout(seconds: float) -> None:
    if not 0 < seconds < float("inf"):
        raise InvalidSettingError(
            "timeout_seconds", gettext_noop("The timeout is a number of seconds above zero.")
        )
