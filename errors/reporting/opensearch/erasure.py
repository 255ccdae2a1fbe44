"""Deletes a user's documents, also those whose logs have long left PostgreSQL."""

from typing import Any

from errors.base.access.models import Application
from errors.base.core.failures import OutageError
from errors.base.core.mentions import Mentions
from errors.base.core.sql import lock_until_commit
from errors.ingest.rules import Rules
from errors.reporting.opensearch.client import ClusterError, call
from errors.reporting.opensearch.forwarding import OPENSEARCH
from errors.reporting.opensearch.indices import indices_of
from errors.reporting.opensearch.owners import user_hash

BATCH = 1000
# A closed index is then an error. By default it would be passed over, with the user still in it.
EVERY_INDEX = "expand_wildcards=all&ignore_unavailable=false"


def count_documents(application: Application, user: Mentions) -> int:
    """Raises OutageError."""
    if not OPENSEARCH.is_in_use:
        return 0
    answer = _call(application, "_count", _theirs(application, user))
    if answer["_shards"]["successful"] < answer["_shards"]["total"]:
        raise ClusterError(200, "from only some shards")
    return int(answer["count"])


def delete_documents(application: Application, user: Mentions) -> bool:
    """Deletes a batch, after the logs are blanked, and says whether there is more. Raises OutageError."""
    # A forwarder that read a log before it was blanked must finish first.
    lock_until_commit(f"feed {OPENSEARCH.feed.name}")
    # A query sees only what has been refreshed.
    if _call(application, "_refresh")["_shards"]["failed"]:
        raise ClusterError(200, "from only some shards")
    if not count_documents(application, user):
        return False
    batch = _theirs(application, user) | {"max_docs": BATCH, "conflicts": "proceed"}
    _call(application, "_delete_by_query", batch)
    return True


def _call(application: Application, action: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
    if not OPENSEARCH.is_on:
        raise OutageError("The workers forward to OpenSearch, but ERRATA_OPENSEARCH_URL is not set here")
    return call("POST", f"{indices_of(application.slug)}/{action}?{EVERY_INDEX}", body)


def _theirs(application: Application, user: Mentions) -> dict[str, Any]:
    """The id itself finds what an earlier installation, with another key for its hashes, has left."""
    names = {"user.id": user.user_id, "user.hash": user_hash(Rules(application), user.user_id)}
    is_theirs = {"bool": {"should": [{"term": {field: value}} for field, value in names.items()]}}
    return {"query": {"bool": {"filter": [{"term": {"errata.application": application.slug}}, is_theirs]}}}
