"""Calls the cluster. Only what OpenSearch and Elasticsearch both have is used."""

from contextlib import suppress
from typing import Any

import msgspec
from django.conf import settings

from errors.base.core import outbound
from errors.base.core.failures import OutageError

MAX_ANSWER_BYTES = 1024**2


class ClusterError(OutageError):
    """Gives the status and the error's type. The cluster's reason is left out, since it may quote a log."""

    def __init__(self, status: int, error_type: str = "") -> None:
        super().__init__(f"OpenSearch answered {status} {error_type}".rstrip())
        self.status = status


def call(method: str, path: str, body: bytes | dict[str, Any] | None = None) -> dict[str, Any]:
    """Bytes are sent as NDJSON. Raises OutageError."""
    headers = {"Content-Type": "application/x-ndjson" if isinstance(body, bytes) else "application/json"}
    if settings.OPENSEARCH_API_KEY:
        headers["Authorization"] = f"ApiKey {settings.OPENSEARCH_API_KEY}"
    answer = outbound.request(
        method,
        f"{settings.OPENSEARCH_URL.rstrip('/')}/{path}",
        msgspec.json.encode(body) if isinstance(body, dict) else body,
        headers,
        ca_file=settings.OPENSEARCH_CA_FILE,
        max_answer_bytes=MAX_ANSWER_BYTES,
    )
    try:
        document = msgspec.json.decode(answer.body, type=dict[str, Any])
    except msgspec.DecodeError:
        raise ClusterError(answer.status, "without JSON") from None
    if not answer.ok:
        error_type = ""
        with suppress(LookupError, TypeError):
            error_type = document["error"]["type"]
        raise ClusterError(answer.status, error_type)
    return document
