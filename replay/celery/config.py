"""What an admin has set for one service's broker."""

import re
import ssl
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from replay.transport.exceptions import InvalidSettingError, RefusedError, gettext_noop
from replay.transport.target import check_timeout
from replay.transport.tls import tls_context

_SOCKET = "redis+socket"
# What the query of each kind of URL may hold. Kombu would take any of its own options there.
_OPTIONS = {
    "redis": {"global_keyprefix"},
    "rediss": {"global_keyprefix"},
    _SOCKET: {"global_keyprefix", "virtual_host"},
    "amqp": set(),
    "amqps": set(),
}
# Kombu reads a semicolon as the start of another URL.
_UNUSABLE = re.compile(r"[^!-~]|[;#]")


@dataclass(frozen=True, slots=True, kw_only=True)
class CeleryTarget:
    """Raises InvalidSettingError. `allowed_tasks` holds names or globs; an empty list allows nothing."""

    broker_url: str = field(repr=False)
    allowed_tasks: tuple[str, ...]
    ca_certificates: str = field(default="", repr=False)
    timeout_seconds: float = 15

    def __post_init__(self) -> None:
        check_timeout(self.timeout_seconds)
        if not _is_broker_url(self.broker_url):
            raise InvalidSettingError(
                "broker_url",
                gettext_noop(
                    "Give one broker's URL, such as redis://host:6379/0 or amqp://user:password@host/."
                ),
            )
        if not self._options.keys() <= _OPTIONS[self._url.scheme]:
            raise InvalidSettingError(
                "broker_url",
                gettext_noop("Remove the options after '?'. Only Redis has one: global_keyprefix."),
            )
        if self.ca_certificates and not self._uses_tls:
            raise InvalidSettingError(
                "broker_url", gettext_noop("Certificates need a URL that starts with rediss:// or amqps://.")
            )
        tls_context(self.ca_certificates, None)

    @property
    def is_amqp(self) -> bool:
        return self._url.scheme.startswith("amqp")

    @property
    def address(self) -> str:
        """The URL without its user and password."""
        url = self._url
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}{url.query and '?'}{url.query}"

    def check_tasks(self, names: Iterable[str]) -> None:
        """Raises RefusedError. The first name is the task's own."""
        for index, name in enumerate(names):
            if not any(fnmatchcase(name, glob) for glob in self.allowed_tasks):
                raise RefusedError("callback_not_allowed" if index else "task_not_allowed")

    def connection_options(self) -> dict[str, Any]:
        """For `kombu.Connection`, which by itself checks no certificate and never times out."""
        url, seconds = self._url, self.timeout_seconds
        cadata = self.ca_certificates or None
        tls: dict[str, Any]
        if self.is_amqp:
            tls = {"context": {"cadata": cadata, "check_hostname": True}, "server_hostname": url.hostname}
            options = {"confirm_publish": True, "read_timeout": seconds, "write_timeout": seconds}
        else:
            tls = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True, "ssl_ca_data": cadata}
            options = {"socket_timeout": seconds, "socket_connect_timeout": seconds}
        database = self._options.get("virtual_host")
        return {
            "hostname": self.broker_url.partition("?")[0] + (f"?virtual_host={database}" if database else ""),
            "ssl": self._uses_tls and tls,
            "connect_timeout": seconds,
            "transport_options": options | {"global_keyprefix": self._options.get("global_keyprefix", "")},
        }

    @property
    def _url(self) -> SplitResult:
        return urlsplit(self.broker_url)

    @property
    def _options(self) -> dict[str, str]:
        return dict(parse_qsl(self._url.query, keep_blank_values=True))

    @property
    def _uses_tls(self) -> bool:
        return self._url.scheme in ("rediss", "amqps")


def _is_broker_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        is_placed = url.path.startswith("/") if url.scheme == _SOCKET else url.hostname and url.port != 0
    except ValueError:
        return False
    # An "@" after the host is the rest of a password with a bare "/" or "?", and would be shown.
    if url.scheme not in _OPTIONS or _UNUSABLE.search(text) or "@" in url.path + url.query:
        return False
    in_query = dict(parse_qsl(url.query)).get("virtual_host", "")
    database = in_query if url.scheme == _SOCKET else unquote(url.path).removeprefix("/")
    is_numbered = url.scheme.startswith("amqp") or not database or database.isdecimal()
    return bool(is_placed) and is_numbered and text.startswith(f"{url.scheme}://")
