"""The indices' names, and the template that gives them their mappings."""

from datetime import datetime
from typing import Any

from django.conf import settings

from errors.reporting.opensearch.client import ClusterError, call
from errors.reporting.opensearch.documents import FIELDS

# Above the templates that Elasticsearch and ingest tools bring, of which an index gets only one.
PRIORITY = 300
# A term holds 32,766 bytes, and a character takes up to four.
KEYWORD = {"type": "keyword", "ignore_above": 8191}


def index_name(slug: str, received_at: datetime) -> str:
    return f"{settings.OPENSEARCH_INDEX}-{slug.lower()}-{received_at:%Y.%m}"


def indices_of(slug: str) -> str:
    return f"{settings.OPENSEARCH_INDEX}-{slug.lower()}-2*"


def ensure_template() -> None:
    """Leaves one that is there alone, so that its owner may tune it. A rebuilt cluster gets it again."""
    path = f"_index_template/{settings.OPENSEARCH_INDEX}"
    try:
        call("GET", f"{path}?filter_path=index_templates.name")
    except ClusterError as error:
        if error.status != 404:
            raise
        call("PUT", path, _template())


def _template() -> dict[str, Any]:
    properties = {
        name: KEYWORD if kind == "keyword" else {"type": kind} for name, (kind, _) in FIELDS.items()
    }
    return {
        "index_patterns": [f"{settings.OPENSEARCH_INDEX}-*"],
        # Overlapping templates must differ in it, as those of the prefixes `errata` and `errata-stage` do.
        "priority": PRIORITY + len(settings.OPENSEARCH_INDEX),
        "template": {
            "settings": {"index.codec": "best_compression", "index.auto_expand_replicas": "0-1"},
            "mappings": {"dynamic": False, "properties": properties},
        },
    }
