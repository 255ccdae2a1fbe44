"""Masking a whole report, a text or a body under one application's rules."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

import msgspec
import re2

from errors.masking.bodies import read_body, read_endpoint
from errors.masking.echoes import may_echo
from errors.masking.escapes import to_bytes, to_text
from errors.masking.formats import Format, format_of
from errors.masking.gate import build_gate
from errors.masking.names import Names
from errors.masking.regions import IDENTIFIER, TEXT, Region
from errors.masking.scan import Rules, Scan

# Logs are grouped and found by these, so a short password such as "food" must not blank them.
_IDENTIFIERS = frozenset(
    [
        "service_name",
        "error_code",
        "exception_class",
        "correlation_id",
        "user_id",
        "idempotency_key",
        "event_id",
        "trace_id",
        "replay_id",
        "environment",
        "release",
        "screen",
        "route",
        "method",
        "timestamp",
        "http_status",
    ]
)


class Report(msgspec.Struct):
    """Everything in a log that may hold a secret."""

    fields: dict[str, str] = {}
    endpoint: str = ""
    headers: dict[str, str] = {}
    extra: bytes = b""
    body: bytes | None = None
    content_type: str = ""


class Masker:
    """Safe to share between threads. `known` names secrets found elsewhere, whose echoes are masked too."""

    def __init__(self, extra_keys: Iterable[str] = (), extra_patterns: Iterable[str] = ()) -> None:
        self._rules = _rules(tuple(extra_keys), tuple(extra_patterns))

    def mask(self, report: Report, known: Collection[str] = ()) -> Report:
        """The same object if it holds no secret. Otherwise a copy in which all else keeps its bytes."""
        kind = _body_format(report)
        if self._is_clean(report, kind, known):
            return report
        scan = Scan(self._rules)
        parts = _Parts(scan, report, kind)
        scan.finish(map(to_bytes, known))
        masked = parts.masked()
        return report if masked == report else masked

    def mask_text(self, text: str, known: Collection[str] = ()) -> str:
        return self.mask(Report(fields={"text": text}), known).fields["text"]

    def mask_body(self, body: bytes, content_type: str, known: Collection[str] = ()) -> bytes:
        return self.mask(Report(body=body, content_type=content_type), known).body or b""

    def secrets(self, report: Report) -> set[str]:
        """The values that `mask` would hide, to be passed as `known` when masking something else."""
        scan = Scan(self._rules)
        _Parts(scan, report, _body_format(report))
        return set(map(to_text, scan.secrets))

    def _is_clean(self, report: Report, kind: Format, known: Collection[str]) -> bool:
        # An application's own patterns may be anchored or hidden by escapes, so they bypass the gate.
        if self._rules.patterns or kind in ("multipart", "unreadable"):
            return False
        headers = report.headers
        texts = "\0".join(
            [*report.fields.values(), report.endpoint, report.content_type, *headers, *headers.values()]
        )
        body = report.body if report.body and kind != "binary" else b""
        joined = b"\0".join((to_bytes(texts), report.extra, body))
        return not self._rules.gate(joined) and not (known and may_echo(joined, map(to_bytes, known)))


class _Parts:
    """A report's parts as regions of one scan."""

    def __init__(self, scan: Scan, report: Report, kind: Format) -> None:
        self.report = report
        self.fields = {
            name: scan.root(to_bytes(value), IDENTIFIER if name in _IDENTIFIERS else TEXT)
            for name, value in report.fields.items()
            if value
        }
        self.headers = {name: scan.root(to_bytes(value)) for name, value in report.headers.items()}
        self.header_names = {name: scan.root(to_bytes(name), IDENTIFIER) for name in report.headers}
        self.content_type = scan.root(to_bytes(report.content_type), IDENTIFIER)
        self.extra = scan.root(report.extra)
        self.endpoint = scan.root(to_bytes(report.endpoint))
        self.body = scan.root(report.body or b"")

        for region in (*self.fields.values(), *self.header_names.values(), self.content_type, self.extra):
            scan.read(region)
        for name, region in self.headers.items():
            if scan.rules.names.is_secret(to_bytes(name)):
                scan.hide(region, 0, len(region.text))
            else:
                scan.read(region)
        read_endpoint(scan, self.endpoint)
        read_body(scan, self.body, kind, report.content_type)

    def masked(self) -> Report:
        report = self.report
        names, headers = _changed(self.header_names), report.headers | _changed(self.headers)
        return Report(
            fields=report.fields | _changed(self.fields),
            endpoint=to_text(self.endpoint.masked()),
            headers={names.get(name, name): value for name, value in headers.items()},
            extra=self.extra.masked(),
            body=None if report.body is None else self.body.masked(),
            content_type=to_text(self.content_type.masked()),
        )


def _changed(regions: dict[str, Region]) -> dict[str, str]:
    return {name: to_text(region.masked()) for name, region in regions.items() if region.spans}


def _body_format(report: Report) -> Format:
    if not report.body:
        return "text"
    for name, value in report.headers.items():
        if name.lower() == "content-encoding" and value.strip().lower() not in ("", "identity"):
            return "unreadable"
    return format_of(report.body, report.content_type)


@lru_cache(maxsize=64)
def _rules(extra_keys: tuple[str, ...], extra_patterns: tuple[str, ...]) -> Rules:
    names = Names(extra_keys)
    return Rules(names, build_gate(names.extra), [_compile(pattern) for pattern in extra_patterns])


def _compile(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(to_bytes(pattern), options)
    except re2.error as error:
        raise ValueError(
            f"The masking pattern {pattern!r} is not valid RE2: {to_text(error.args[0])}"
        ) from None
    if compiled.search(b""):
        raise ValueError(f"The masking pattern {pattern!r} matches empty text.")
    return compiled
