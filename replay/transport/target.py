"""What an admin has set for one HTTP service."""

from dataclasses import dataclass, field

from replay.transport.credentials import Credentials
from replay.transport.destination import check_allowed, clean_base_url, clean_endpoint
from replay.transport.exceptions import InvalidSettingError, RefusedError
from replay.transport.signing import secret_key

KNOWN_METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")
DEFAULT_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
DEFAULT_PATHS = ("/*",)


@dataclass(frozen=True, slots=True, kw_only=True)
class HttpTarget:
    """Raises InvalidSettingError when built from settings that cannot work.

    `allowed_paths` and `health_path` are relative to the base URL. In a glob, `*` also matches slashes.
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

    def __post_init__(self) -> None:
        object.__setattr__(self, "base_url", clean_base_url(self.base_url))
        object.__setattr__(self, "allowed_methods", tuple(name.upper() for name in self.allowed_methods))
        if not set(self.allowed_methods) <= set(KNOWN_METHODS):
            raise InvalidSettingError("allowed_methods", f"Choose from {', '.join(KNOWN_METHODS)}.")
        if not all(glob.startswith(("/", "*")) for glob in self.allowed_paths):
            raise InvalidSettingError("allowed_paths", "Each allowed path starts with '/', as in /orders/*.")
        check_timeout(self.timeout_seconds)
        if not self.signing_secrets:
            raise InvalidSettingError("signing_secrets", "Every request is signed, so a secret is needed.")
        for secret in self.signing_secrets:
            secret_key(secret)
        try:
            clean_endpoint(self.health_path or "/")
        except RefusedError:
            raise InvalidSettingError("health_path", "Give a plain path, such as /healthz.") from None

    def url_for(self, method: str, endpoint: str) -> str:
        """The encoded URL that a logged request goes to, always below the base URL. Raises RefusedError."""
        # Upper-casing turns some non-ASCII letters into ASCII ones.
        if not method.isascii() or method.upper() not in self.allowed_methods:
            raise RefusedError("method_not_allowed")
        cleaned = clean_endpoint(endpoint)
        check_allowed(cleaned, self.allowed_paths)
        return self.base_url + cleaned


def check_timeout(seconds: float) -> None:
    if not 0 < seconds < float("inf"):
        raise InvalidSettingError("timeout_seconds", "The timeout is a number of seconds above zero.")
