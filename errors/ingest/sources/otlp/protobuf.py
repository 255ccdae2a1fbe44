"""OTLP as protobuf. `formats` imports this on first use, so that it costs no memory until then."""

from collections.abc import Iterable
from typing import Any

from google.protobuf.message import DecodeError
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs_service
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as trace_service

from errors.base.core.problems import Invalid

REQUESTS: dict[str, Any] = {
    "logs": logs_service.ExportLogsServiceRequest,
    "traces": trace_service.ExportTraceServiceRequest,
}


def request(signal: str, body: bytes) -> Any:
    try:
        return REQUESTS[signal].FromString(body)
    except DecodeError as error:
        raise Invalid(f"The body is not an OTLP {signal} request in protobuf.") from error


def value(holder: Any) -> Any:
    if text := holder.string_value:
        return text
    kind = holder.WhichOneof("value")
    if kind == "array_value":
        return [value(item) for item in holder.array_value.values]
    if kind == "kvlist_value":
        return attributes(holder.kvlist_value.values)
    return kind and getattr(holder, kind)


def attributes(pairs: Iterable[Any]) -> dict[str, Any]:
    return {pair.key: value(pair.value) for pair in pairs}


def hex_id(identifier: bytes) -> str:
    return identifier.hex()


def partial_success(signal: str, rejected: int, reason: str) -> bytes:
    answer: Any
    if signal == "logs":
        answer = logs_service.ExportLogsServiceResponse()
        answer.partial_success.rejected_log_records = rejected
    else:
        answer = trace_service.ExportTraceServiceResponse()
        answer.partial_success.rejected_spans = rejected
    answer.partial_success.error_message = reason
    return bytes(answer.SerializeToString())


def status(code: int, message: str) -> bytes:
    return bytes(Status(code=code, message=message).SerializeToString())
