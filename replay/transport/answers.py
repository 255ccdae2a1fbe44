"""Reads an answer's body for a failure that its status does not show."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from errors.base.core.encodings import inflate
from errors.base.core.problems import Invalid, TooLarge, UnsupportedEncoding
from replay.transport.exchange import MAX_BODY_BYTES, Answer
from replay.transport.failure_rules import FailureRule

_ERROR_CODE = re.compile(r"[A-Za-z0-9_.:-]{1,64}")
_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*[{\[]")
# What services that always send an `error_code` put there on success.
_NO_ERROR = re.compile(r"0*|ok|success|none|null|no_?error", re.IGNORECASE)
_GRAPHQL_MEMBERS = {"data", "errors", "extensions"}


@dataclass(frozen=True, slots=True)
class Body:
    content: bytes
    # It was cut short or could not be inflated, so a report of failure may be in the part not seen.
    is_partial: bool
    may_be_json: bool


def body_of(answer: Answer) -> Body:
    content, is_partial = bytes(answer.body), not answer.is_whole
    try:
        content = inflate(content, answer.header(b"content-encoding"), limit=MAX_BODY_BYTES)
    except (Invalid, TooLarge, UnsupportedEncoding):
        if content and not _JSON_START.match(content):
            return Body(content, True, "json" in answer.header(b"content-type").lower())
    return Body(content, is_partial, bool(_JSON_START.match(content)))


def failure_in(body: Body, rules: Sequence[FailureRule]) -> str:
    """For a 2xx: the kind of the Result, which is empty if the body reports no failure."""
    must_parse = body.may_be_json and (rules or body.is_partial or b'"error' in body.content)
    document = _parsed(body.content) if must_parse else None
    if _reports_failure(document) or any(rule.matches(body.content, document) for rule in rules):
        return "reported_failure"
    unread = body.is_partial and document is None and (body.may_be_json or rules)
    return "unread_answer" if unread else ""


def read_error_code(content: bytes) -> str:
    document = _parsed(content) if b'"error_code"' in content else None
    code = document.get("error_code") if isinstance(document, dict) else None
    return code if isinstance(code, str) and _ERROR_CODE.fullmatch(code) else ""


def _parsed(content: bytes) -> Any:
    """Lenient, since a NaN or a byte in another charset must not hide a failure."""
    try:
        return json.loads(content.decode("utf-8-sig", "replace"), strict=False)
    except (ValueError, RecursionError):
        return None


def _reports_failure(document: Any) -> bool:
    if isinstance(document, list):
        return any(map(_is_failed_batch_member, document))
    if not isinstance(document, dict):
        return False
    code = document.get("error_code")
    has_code = bool(code) and not _NO_ERROR.fullmatch(str(code).strip())
    return has_code or _has_graphql_errors(document) or _has_rpc_error(document)


def _is_failed_batch_member(member: Any) -> bool:
    """Stricter, because most arrays are lists of records, which may describe errors of their own."""
    if not isinstance(member, dict):
        return False
    if "jsonrpc" in member:
        return _has_rpc_error(member)
    return member.keys() <= _GRAPHQL_MEMBERS and _has_graphql_errors(member)


def _has_graphql_errors(document: dict[str, Any]) -> bool:
    errors = document.get("errors")
    if not isinstance(errors, list) or not errors:
        return False
    has_message = isinstance(errors[0], dict) and "message" in errors[0]
    return has_message or "data" in document or document.keys() <= _GRAPHQL_MEMBERS


def _has_rpc_error(document: dict[str, Any]) -> bool:
    error = document.get("error")
    if not error:
        return False
    has_code = isinstance(error, dict) and bool(error.get("code")) and "message" in error
    return has_code or "jsonrpc" in document or document.keys() >= {"id", "result"}
