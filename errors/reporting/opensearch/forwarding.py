"""Sends logs with `_bulk`, which answers 200 and then says of each document how it went."""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

import msgspec
from django.db.models import QuerySet

from errors.base.access.models import Application
from errors.base.core.times import EPOCH
from errors.ingest.rules import Rules
from errors.logs.feeds import Feed
from errors.logs.models import ErrorLog
from errors.reporting.forwarding import Forwarder
from errors.reporting.opensearch.client import ClusterError, call
from errors.reporting.opensearch.documents import Subject, document_of
from errors.reporting.opensearch.indices import ensure_template, index_name
from errors.reporting.opensearch.owners import owners_of, user_hash

BULK = "_bulk?filter_path=items.*.status,items.*.error.type"
# The errors that one document causes. Any other, such as a full disk, would meet the next one too.
DOCUMENT_ERRORS = ("mapper_parsing_exception", "document_parsing_exception", "illegal_argument_exception")
FEED = Feed("opensearch", expires=True)


class Action(NamedTuple):
    log: ErrorLog
    lines: bytes


def _actions(logs: QuerySet[ErrorLog]) -> Iterator[Action]:
    ensure_template()
    rows = list(logs.defer("original"))
    owners = owners_of(rows)
    applications = Application.objects.filter(pk__in={log.application_id for log in rows})
    rules_of = {application.pk: Rules(application) for application in applications}
    encoder = msgspec.json.Encoder()
    for log in rows:
        rules = rules_of[log.application_id]
        slug = rules.application.slug
        # A repeat overwrites itself. The time is there because a restored database hands ids out again.
        document_id = f"{log.id}-{(log.timestamp - EPOCH) // timedelta(microseconds=1)}"
        action = {"index": {"_index": index_name(slug, log.received_at), "_id": document_id}}
        document = document_of(Subject(log, slug, user_hash(rules, owners[log.id])))
        yield Action(log, encoder.encode_lines([action, document]))


def _send(actions: list[Action]) -> None:
    try:
        items = call("POST", BULK, b"".join(action.lines for action in actions)).get("items", [])
    except ClusterError as error:
        if error.status != 413:
            raise
        if len(actions) == 1:
            return _set_aside(actions[0].log, error)
        _send(actions[: len(actions) // 2])
        return _send(actions[len(actions) // 2 :])
    if len(items) != len(actions):
        raise ClusterError(200, "without a result for each document")
    for action, item in zip(actions, items, strict=True):
        if refusal := item["index"].get("error"):
            failure = ClusterError(item["index"]["status"], refusal["type"])
            if refusal["type"] not in DOCUMENT_ERRORS:
                raise failure
            _set_aside(action.log, failure)
    return None


def _set_aside(log: ErrorLog, error: ClusterError) -> None:
    FEED.set_aside(ErrorLog.objects.filter(pk=log.pk, received_at=log.received_at), str(error))


OPENSEARCH = Forwarder(FEED, "OPENSEARCH_URL", _actions, lambda action: len(action.lines), _send)
