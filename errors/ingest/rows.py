"""Turns a record into its row: masks it, cleans it, and decides whether it may be replayed."""

import json
from operator import itemgetter

from django.conf import settings
from django.utils.translation import gettext_noop

from errors.base.core.mentions import Mentions
from errors.base.core.text import clean, is_storable
from errors.base.masking import MASK, Report, drop_credentials
from errors.ingest.fingerprints import operation_fingerprint, receipt_key
from errors.ingest.intake import Arrival, Refused
from errors.ingest.reasons import template
from errors.ingest.records import TEXT_FIELDS, Record
from errors.ingest.rules import Rules
from errors.ingest.task_messages import TASK, secret_arguments, without_values
from errors.ingest.work import work_of
from errors.ingest.writing import LogRow
from errors.logs import originals
from errors.logs.clocks import when_it_happened
from errors.logs.grouping import Series, bug_of
from errors.logs.headers import is_harmless
from errors.logs.models import NoReplay
from errors.logs.noise import is_noise, is_unknown_path
from errors.logs.routes import route_of, without_user
from errors.registry.codes import canonical_code

TOO_LARGE = template(gettext_noop("The payload is larger than %(size)s MB."))
# An index entry holds 2,704 bytes, and a character takes up to four.
ID_LENGTH = 512
_LENGTHS = {"endpoint": 8192, "message": None, "stack_trace": None}
_BLANK = dict.fromkeys((*TEXT_FIELDS, "route", "timestamp"), "")
_limited = itemgetter(*(name for name in _BLANK if _LENGTHS.get(name, ID_LENGTH)))
_text_columns = itemgetter(*TEXT_FIELDS)
_request_text = itemgetter(*originals.TEXT_FIELDS)
# Servers refuse a request long before this, so no real one is lost.
MAX_HEAD_LENGTH = 1024**2
HEAD_TOO_LARGE = gettext_noop("The endpoint and headers are larger than 1 MB.")


def log_row(record: Record, arrival: Arrival) -> LogRow:
    if record.body is not None and len(record.body) > settings.MAX_PAYLOAD_BYTES:
        raise Refused(TOO_LARGE % {"size": settings.MAX_PAYLOAD_BYTES // 1024**2})
    head = (record.fields.get("endpoint", ""), *record.headers, *record.headers.values())
    if sum(map(len, head)) > MAX_HEAD_LENGTH:
        raise Refused(HEAD_TOO_LARGE)
    rules = arrival.rules
    headers, credentials = drop_credentials(record.headers)
    exact = _BLANK | record.fields
    is_task = record.envelope and exact["method"].upper() == TASK
    arguments = secret_arguments(record.envelope, rules.masker) if is_task else set()
    masked = _masked(record, exact, headers, credentials | arguments, rules)
    if arguments and masked.body:
        masked.body = without_values(masked.body, arguments)
    listed = rules.application.tenant_headers
    shown_headers = {
        name: value if is_harmless(name, listed) else MASK for name, value in masked.headers.items()
    }
    shown = _storable(masked.fields | {"endpoint": masked.endpoint, "content_type": masked.content_type})
    # Only after masking, which knows a token by its letter case.
    if masked.fields["method"] == exact["method"]:
        exact["method"], shown["method"] = exact["method"].upper(), shown["method"].upper()
    shown["error_code"] = canonical_code(shown["error_code"])

    timestamp, bad_timestamp = when_it_happened(exact["timestamp"], arrival.first_received_at)
    route = route_of(shown["endpoint"], prefix=rules.application.path_prefix, reported=shown["route"])
    user_id, user_segment = shown["user_id"], None
    if user_id and (user_id in (labels := route + shown["screen"]) or "%" in labels):
        route, user_segment = without_user(route, user_id, is_reported=bool(shown["route"]))
        shown["screen"] = Mentions(user_id).replace_in_route(shown["screen"], own=True)
    code = rules.codes.get(shown["error_code"])
    status = record.http_status or (code.http_status if code else None)
    extra = clean(masked.extra.decode(errors="replace"))
    if status == 404 and is_unknown_path(shown):
        # One group for a service, however many paths are tried.
        bug = bug_of(rules.application_id, shown | {"message": "Not Found"}, route="", extra=extra)
    else:
        bug = bug_of(rules.application_id, shown, route=route, extra=extra)
    level, stage = record.claims.get("level", ""), record.claims.get("stage", "")
    series = Series(
        bug.id,
        shown["service_name"],
        shown["error_code"],
        shown["exception_class"],
        route,
        shown["environment"],
        shown["release"],
        shown["screen"],
        status,
        bool(shown["replay_id"]),
        is_noise(level, status, shown["error_code"], shown["exception_class"], stage),
        stage == "caught",
    )

    no_replay = _why_not_replayable(record, series, rules)
    original = None
    if not no_replay and (
        record.envelope
        or masked.body != record.body
        or shown_headers != headers
        or _request_text(shown) != _request_text(exact)
    ):
        text = {name: exact[name] for name in originals.TEXT_FIELDS}
        original = originals.seal_original(
            originals.Original(**text, headers=headers, body=record.body or b"", envelope=record.envelope)
        )

    return LogRow._make(
        [
            receipt_key(record, rules),
            bug.title,
            status,
            rules.application_id,
            bug.id,
            series.id,
            arrival.received_at,
            timestamp,
            operation_fingerprint(record, rules),
            record.http_status,
            str(arrival.source),
            no_replay,
            shown["timestamp"] if bad_timestamp else "",
            route,
            json.dumps(shown_headers) if headers else "",
            extra,
            masked.body,
            original,
            *_text_columns(shown),
            *work_of(record, rules, failed_at=timestamp),
            user_segment,
            series.is_noise,
            bug.exception_class,
            bug.frame,
        ]
    )


def _masked(
    record: Record, exact: dict[str, str], headers: dict[str, str], credentials: set[str], rules: Rules
) -> Report:
    fields = exact.copy()
    report = Report(
        endpoint=fields.pop("endpoint"),
        content_type=fields.pop("content_type"),
        fields=fields,
        headers=headers,
        extra=record.extra,
        body=record.body,
    )
    return rules.masker.mask(report, known=credentials)


def _storable(fields: dict[str, str]) -> dict[str, str]:
    ordinary = is_storable("".join(fields.values()))
    if not ordinary or max(map(len, _limited(fields))) > ID_LENGTH:
        return {name: clean(value, _LENGTHS.get(name, ID_LENGTH)) for name, value in fields.items()}
    return fields


def _why_not_replayable(record: Record, series: Series, rules: Rules) -> str:
    code = rules.codes.get(series.error_code)
    endpoint = record.fields.get("endpoint", "")
    if code and code.replay_policy == "never":
        return NoReplay.POLICY.value
    if series.http_status in (401, 403):
        return NoReplay.REFUSED.value
    if rules.never_replay.holds(route=series.route, endpoint=endpoint):
        return NoReplay.ROUTE.value
    if record.status_unreadable:
        return NoReplay.BAD_STATUS.value
    if record.body is None:
        return NoReplay.NO_PAYLOAD.value
    if record.body_altered:
        return NoReplay.ALTERED.value
    return "" if endpoint or record.envelope else NoReplay.NO_ENDPOINT.value
