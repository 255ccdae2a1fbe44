"""Masking a whole report, a text or a body under one application's rules."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

import msgspec
import re2

from errors.base.masking.bodies import read_body, read_endpoint
from errors.base.masking.echoes import Echoes
from errors.base.masking.escapes import to_bytes, to_text
from errors.base.masking.formats import Format, format_to_mask
from errors.base.masking.gate import Rules, build_gate, mention_pattern
from errors.base.masking.harmless import HarmlessTexts
from errors.base.masking.names import Names
from errors.base.masking.patterns import finder
from errors.base.masking.regions import BARE, IDENTIFIER, QUOTED, REQUEST, TEXT, Region
from errors.base.masking.scan import Scan

# What a server's or a phone's log is known by. It is grouped, found, erased and replayed by these.
_IDENTITY = frozenset(
    [
        *("service_name", "caller", "environment", "release", "user_id", "error_code", "exception_class"),
        *("correlation_id", "event_id", "trace_id", "replay_id", "method", "http_status"),
        *("timestamp", "started_at", "applied", "stage"),
        *("name", "version", "build_number", "platform", "os_version", "device_model", "local_error_code"),
    ]
)
# The rest may be built from a secret, but a short password such as "food" must not blank them.
_IDENTIFIERS = _IDENTITY | {"idempotency_key", "screen", "route"}
_MAX_ID_LENGTH = 512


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

    def mask_answer(self, answer: bytes, content_type: str, known: Collection[str], request: bytes) -> bytes:
        """A service's answer may quote values as a log's message does. `request` is the masked body."""
        kind = format_to_mask(answer, content_type)
        if self._is_clean(Report(body=answer), kind, known):
            return answer
        scan = Scan(self._rules)
        region = scan.root(answer)
        read_body(scan, region, kind, content_type)
        scan.root(request, origin=REQUEST).use_slots()
        scan.finish(map(to_bytes, known))
        return region.masked()

    def secrets(self, report: Report) -> set[str]:
        """The values that `mask` would hide, to be passed as `known` when masking something else."""
        scan = Scan(self._rules)
        _Parts(scan, report, _body_format(report))
        return set(map(to_text, scan.secrets | scan.enclosed))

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
        if self._rules.gate(joined):
            return False
        return not (known and Echoes([to_bytes(secret) for secret in known]).may_occur(joined))


class _Parts:
    """A report's parts as regions of one scan."""

    def __init__(self, scan: Scan, report: Report, kind: Format) -> None:
        self.report = report
        scan.ids = _ids(report)
        self.fields = {
            name: scan.root(to_bytes(value), IDENTIFIER if name in _IDENTIFIERS else TEXT)
            for name, value in report.fields.items()
            if value
        }
        self.headers = {name: scan.root(to_bytes(value)) for name, value in report.headers.items()}
        self.header_names = {name: scan.root(to_bytes(name), IDENTIFIER) for name in report.headers}
        self.content_type = scan.root(to_bytes(report.content_type), IDENTIFIER)
        self.extra = scan.extra = scan.root(report.extra)
        self.endpoint = scan.root(to_bytes(report.endpoint), origin=REQUEST)
        self.body = scan.root(report.body or b"", origin=REQUEST)

        for name, region in self.fields.items():
            if name in _IDENTITY:
                scan.read_identity(region)
            else:
                scan.read(region)
        for region in (*self.header_names.values(), self.content_type, self.extra):
            scan.read(region)
        for name, region in self.headers.items():
            if scan.rules.names.is_secret(to_bytes(name)):
                scan.hide(region, 0, len(region.text))
            else:
                scan.read(region)
        read_endpoint(scan, self.endpoint)
        with scan.limiting_secrets(self.body):
            read_body(scan, self.body, kind, report.content_type, content_encoding=_content_encoding(report))

    def masked(self) -> Report:
        report = self.report
        names, headers = _changed(self.header_names), report.headers | _changed(self.headers)
        extra = self.extra.masked()
        return Report(
            fields=report.fields | _changed(self.fields),
            endpoint=to_text(self.endpoint.masked()),
            headers={names.get(name, name): value for name, value in headers.items()},
            extra=b'{"extra":%s}' % QUOTED if extra == BARE else extra,
            body=None if report.body is None else self.body.masked(),
            content_type=to_text(self.content_type.masked()),
        )


def _changed(regions: dict[str, Region]) -> dict[str, str]:
    return {name: to_text(region.masked()) for name, region in regions.items() if region.spans}


def _ids(report: Report) -> set[bytes]:
    return {to_bytes(value[:_MAX_ID_LENGTH]) for name, value in report.fields.items() if name in _IDENTIFIERS}


def _content_encoding(report: Report) -> str:
    for name, value in report.headers.items():
        if name.lower() == "content-encoding" and value.strip().lower() != "identity":
            return value.strip()
    return ""


def _body_format(report: Report) -> Format:
    if not report.body:
        return "text"
    if report.headers and _content_encoding(report):
        return "unreadable"
    return format_to_mask(report.body, report.content_type)


@lru_cache(maxsize=64)
def _rules(extra_keys: tuple[str, ...], extra_patterns: tuple[str, ...]) -> Rules:
    names = Names(extra_keys)
    mentions = mention_pattern(names.extra)
    patterns = [_compile(pattern) for pattern in extra_patterns]
    return Rules(names, finder(mentions), build_gate(mentions), patterns, HarmlessTexts())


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
