"""What a log says about the work that its request asked for, and the keys that recognise the request."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.conf import settings

from errors.base.core.encodings import inflate
from errors.base.core.problems import Problem
from errors.base.core.text import clean
from errors.base.core.times import parse_time
from errors.base.masking import drop_credentials
from errors.ingest.fingerprints import without_boundary
from errors.ingest.intake import Refused
from errors.ingest.records import Record, claims_in, object_members
from errors.ingest.rules import DIGEST_BYTES, Rules
from errors.ingest.task_messages import TASK
from errors.logs.headers import CALLER_HEADER, header, tenant_headers
from errors.logs.models import ErrorLog, WorkState
from errors.logs.originals import TEXT_FIELDS, original_of

READS = ("GET", "HEAD", "OPTIONS")
# These say what a path should hold, so a later one makes an earlier one out of date.
OVERWRITES = ("PUT", "PATCH", "DELETE")
MAX_NAME_LENGTH = 512
MAX_DURATION = timedelta(days=1)


class Work(NamedTuple):
    """The columns of ErrorLog with these names."""

    request_key: UUID
    path_key: UUID | None
    started_at: datetime
    work_state: str
    caller: str
    host: str


class RequestDigests(NamedTuple):
    """A request as a success reports it. Failures take the same form, so that the two can be matched."""

    fields: Mapping[str, str]
    headers: Mapping[str, str]
    path: str
    query_sha256: str
    # Empty when the body is not known.
    body_sha256: str
    # What else tells a dead letter from others.
    salt: bytes = b""

    def keys(self, rules: Rules) -> tuple[UUID, UUID | None]:
        """Equal for tries of one request; and equal for one user's requests to one path."""
        get = self.fields.get
        user, key, correlation_id = get("user_id", ""), get("idempotency_key", ""), get("correlation_id", "")
        if key and get("method", "").upper() == TASK:
            user = ""  # A task may name its user as it runs, which the report of a killed one lacks.
        tenant = tenant_headers(self.headers, rules.application.tenant_headers)
        # A name such as X-Shop-Token is a credential, which changes from try to try.
        tenant = tenant and drop_credentials(tenant)[0]
        scope = (get("environment", "").casefold(), get("service_name", ""), repr(tenant), user)
        request = (*scope, (get("method") or "POST").upper(), self.path, self.query_sha256, self.salt.hex())
        if key:
            digest = rules.digest("same key", *request, key)
        elif user and self.body_sha256:
            digest = rules.digest("same body", *request, self.body_sha256)
        elif correlation_id or self.salt:
            digest = rules.digest("same correlation id", *request, self.body_sha256, correlation_id)
        else:
            digest = os.urandom(DIGEST_BYTES)
        has_path = user and "/" in self.path
        path_key = UUID(bytes=rules.digest("same path", *scope, self.path.rstrip("/"))) if has_path else None
        return UUID(bytes=digest), path_key


def work_of(record: Record, rules: Rules, *, failed_at: datetime) -> Work:
    path, _, query = record.fields.get("endpoint", "").partition("?")
    body = None if record.fields.get("idempotency_key") else _comparable_body(record)
    request = RequestDigests(
        record.fields,
        record.headers,
        path,
        hashlib.sha256(query.encode(errors="surrogatepass")).hexdigest() if query else "",
        "" if body is None else hashlib.sha256(body).hexdigest(),
        record.operation_salt,
    )
    caller = record.claims.get("caller") or header(record.headers, CALLER_HEADER)
    return Work(
        *request.keys(rules),
        _started_at(record.claims.get("started_at", ""), failed_at),
        _work_state(record),
        caller and clean(rules.masker.mask_text(caller), MAX_NAME_LENGTH),
        host_of(record.headers, rules),
    )


def stored_record(log: ErrorLog) -> Record:
    """What `work_of` reads, for a log in format 1."""
    original, claims = original_of(log), {}
    with suppress(Refused):
        unknown = object_members(log.extra.encode() or None, "extra")
        claims = claims_in(unknown, object_members(unknown.get("request_context"), "request_context"))
    fields = {name: getattr(original, name) for name in TEXT_FIELDS}
    for name in ("service_name", "environment", "error_code", "exception_class"):
        fields[name] = getattr(log, name)
    return Record(
        fields=fields,
        http_status=log.http_status,
        headers=original.headers,
        body=None if log.payload is None else original.body,
        envelope=original.envelope,
        claims=claims,
    )


def host_of(headers: Mapping[str, str], rules: Rules) -> str:
    host = header(headers, "host")
    return host and clean(rules.masker.mask_text(host), MAX_NAME_LENGTH).strip().lower()


def _comparable_body(record: Record) -> bytes | None:
    """Each try may have its own multipart boundary, and its own time in a gzip header."""
    if (body := record.body) is None:
        return None
    encoding = header(record.headers, "content-encoding")
    if encoding.strip().lower() in ("gzip", "x-gzip", "deflate"):
        with suppress(Problem):
            body = inflate(body, encoding, limit=settings.MAX_PAYLOAD_BYTES)
    return without_boundary(body, record.fields.get("content_type", ""))


def _started_at(claimed: str, failed_at: datetime) -> datetime:
    if claimed:
        with suppress(ValueError):
            if failed_at - MAX_DURATION <= (started_at := parse_time(claimed)) <= failed_at:
                return started_at
    return failed_at


def _work_state(record: Record) -> str:
    get, status = record.fields.get, record.http_status or 0
    applied = record.claims.get("applied", "").strip().lower()
    stage = record.claims.get("stage")
    if stage == "caught":
        return WorkState.CAUGHT.value
    if applied in ("yes", "true"):
        return WorkState.ANSWERED.value
    # A word that we do not know is no proof of a rollback, and neither is a failure after a 2xx.
    may_have_applied = applied not in ("no", "false") and (applied or 200 <= status < 300)
    if stage in ("validation", "declined") and not may_have_applied:
        return (WorkState.INVALID if stage == "validation" or get("error_code") else WorkState.DECLINED).value
    if get("method", "").upper() in READS:
        return WorkState.READ.value
    if may_have_applied:
        return WorkState.MAYBE_APPLIED.value
    is_unknown_path = status == 404 and not (get("user_id") or get("exception_class") or get("error_code"))
    return WorkState.NOT_FOUND.value if is_unknown_path else ""
