"""Fails a request under OpenTelemetry's Python SDK, which takes its settings from the environment."""

import logging

from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.instrumentation.logging.handler import LoggingHandler
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

logs, traces = LoggerProvider(), TracerProvider()
logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
log, tracer = logging.getLogger("billing"), traces.get_tracer("billing")
log.addHandler(LoggingHandler(logger_provider=logs))
log.setLevel(logging.INFO)


def charge():
    try:
        return {}["price"]
    except KeyError:
        log.exception("charge failed")
        raise


with tracer.start_as_current_span("GET /healthz"):
    log.info("started")
    log.error(
        "гречка is out", extra={"user.id": "usr_204", "error_code": "ERR-702", "password": "hunter2-secret"}
    )

request = {
    "http.request.method": "POST",
    "url.path": "/pay/7",
    "http.route": "/pay/{order}",
    "enduser.id": "u1",
}
try:
    with (
        tracer.start_as_current_span("POST /pay", attributes=request),
        tracer.start_as_current_span("charge"),
    ):
        charge()
except KeyError:
    logs.shutdown()
    traces.shutdown()
