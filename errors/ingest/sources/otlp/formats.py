"""The two encodings of OTLP, behind one interface."""

from collections.abc import Iterable
from typing import Any, Protocol

from errors.ingest.sources.otlp import json_mapping

JSON, PROTOBUF = "application/json", "application/x-protobuf"
# The answer to a request that was taken whole.
SUCCESS = {JSON: b"{}", PROTOBUF: b""}


class Format(Protocol):
    def request(self, signal: str, body: bytes) -> Any:
        """Has the members of the signal's protobuf message. Raises Invalid."""

    def value(self, holder: Any) -> Any: ...
    def attributes(self, pairs: Iterable[Any]) -> dict[str, Any]: ...
    def hex_id(self, identifier: Any) -> str: ...
    def partial_success(self, signal: str, rejected: int, reason: str) -> bytes: ...
    def status(self, code: int, message: str) -> bytes: ...


def format_of(media_type: str) -> Format:
    if media_type != PROTOBUF:
        return json_mapping
    from errors.ingest.sources.otlp import protobuf

    return protobuf
