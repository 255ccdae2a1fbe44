"""What both banks do after writing a payment, and what Sentry and OpenTelemetry have got."""

import logging

import sentry_sdk
from opentelemetry import _logs, trace
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from sentry_sdk.integrations.logging import LoggingIntegration

from errata_sdk import CodedError, Errata, ErrataHandler, set_applied, set_user, worker

worker._TICK_SECONDS = 0.02
errata = Errata("bank")
logging.getLogger().addHandler(ErrataHandler(errata))
logger = logging.getLogger("bank.rates")
events, spans, records = [], InMemorySpanExporter(), InMemoryLogRecordExporter()


class NoFundsError(Exception):
    pass


class _Keeping(sentry_sdk.transport.Transport):
    def capture_envelope(self, envelope):
        events.extend(filter(None, [envelope.get_event()]))


def observe(*integrations):
    # Sentry must get the exception itself, and not from a line that someone logs about it.
    sentry_sdk.init(
        "http://key@127.0.0.1/1",
        transport=_Keeping,
        auto_enabling_integrations=False,
        integrations=integrations,
        disabled_integrations=[LoggingIntegration()],
    )
    trace.set_tracer_provider(TracerProvider())
    trace.get_tracer_provider().add_span_processor(SimpleSpanProcessor(spans))
    _logs.set_logger_provider(LoggerProvider())
    _logs.get_logger_provider().add_log_record_processor(SimpleLogRecordProcessor(records))


def seen():
    def correlation(event):
        return {name.lower(): value for name, value in event["request"]["headers"].items()}[
            "x-correlation-id"
        ]

    on_spans = [
        (f"span {event.attributes['exception.type']}", f"{span.context.trace_id:032x}")
        for span in spans.get_finished_spans()
        for event in span.events
    ]
    in_logs = [
        (f"log {record.attributes['exception.type']}", f"{record.trace_id:032x}")
        for record in (each.log_record for each in records.get_finished_logs())
        if "exception.type" in (record.attributes or {})
    ]
    last = [(event["exception"]["values"][-1], correlation(event)) for event in events]
    sentry = [(each["type"], request) for each, request in last if not each["mechanism"]["handled"]]
    return {"sentry": sentry, "otel": on_spans + in_logs}


def ask_the_card_network():
    raise TimeoutError("the card network is silent")


def go_on(then, http_error):
    """Returns a status to answer with, if any. `http_error(status)` makes the framework's exception."""
    if then.startswith("raise "):
        raise http_error(int(then[6:]))
    if then.startswith("return "):
        return int(then[7:])
    if then == "no funds":
        raise NoFundsError("3 short")
    if then == "business":
        raise CodedError("ERR-901")
    if then == "late user":
        set_user("someone else")
    if then == "call out":
        set_applied("maybe")
    if then in ("", "wait", "late user"):
        return None
    try:
        ask_the_card_network()
    except TimeoutError as error:
        return _after_timeout(then, error, http_error)


def _after_timeout(then, error, http_error):
    if then == "wrap":
        raise http_error(504) from error
    if then == "wrap without from":
        raise http_error(504)
    if then.startswith("capture"):
        errata.capture(error)
        return 502 if then == "capture and 502" else None
    logger.exception("No rate for %s", "EUR", extra={"pair": {"to": "EUR"}})
    if then != "log":
        raise error
    return None
