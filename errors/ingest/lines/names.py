"""What loggers call each field of a record. To read another logger, add its names here."""

from typing import NamedTuple

from errors.base.jsontext import members

Members = dict[str, bytes]

# Of a field's names, the first that holds a usable value counts. A dotted name matches nested objects too.
# `name+msg` counts only beside `msg`: to Pino and Bunyan it is the service, and to Python the module.
NAMES = {
    "level": """level_name levelname level log.level @l Level LogLevel severity log_level lvl
        record.level.name _level_name""",
    "timestamp": """@timestamp @t Timestamp time ts datetime asctime timeMillis instant.epochSecond
        record.time.timestamp""",
    "service_name": """service.name service serviceName dd.service app_name application Application
        Properties.Application record.extra.service _service_name name+msg""",
    "message": "msg @m Message RenderedMessage formattedMessage record.message event short_message",
    "message_template": """@mt MessageTemplate State.{OriginalFormat} {OriginalFormat} message_template.text
        msg_template""",
    "exception_class": """exception.type error.type err.type error.kind err.name error.name exc_type
        exception.exception_class context.exception.class thrown.name throwable.className
        record.exception.type exception.Type exception.exceptionType _error_type""",
    "exception_message": """exception.message error.message err.message exception.exception_message
        context.exception.message thrown.message throwable.message record.exception.value exception.Message
        _error_message error err""",
    "stack_trace": """exception.stacktrace error.stack_trace err.stack error.stack @x Exception exc_info
        exception.StackTrace exception context.exception thrown.extendedStackTrace thrown throwable
        errorVerbose _error_stack_trace stacktrace stackTrace stack traceback text+record.exception.type""",
    "error_code": "error_code",
    "correlation_id": "correlation_id correlationId CorrelationId",
    "trace_id": "trace_id trace.id traceId TraceId @tr otelTraceID dd.trace_id",
    "environment": "service.environment deployment.environment.name deployment.environment dd.env env",
    "release": "service.version dd.version",
    "http_status": "http.response.status_code http.status_code res.statusCode StatusCode+RequestPath",
    "user_id": "user_id user.id enduser.id usr.id userId userID UserId",
    "method": "http.request.method http.method req.method RequestMethod",
    "endpoint": "url.path http.target req.url RequestPath",
    "route": "http.route",
    "headers": "req.headers request.headers http.request.headers",
}
# OpenTelemetry makes each of a request's headers an attribute of its own.
HEADER_PREFIX = "http.request.header."
# The objects in which loggers put what the application passes to them, and the fields that are sought there.
CONTEXTS = "context extra record.extra mdc contextMap Properties State labels fields metadata"
IN_CONTEXTS = ("error_code", "correlation_id", "trace_id", "user_id")
# Serilog's compact format leaves the level out of its ordinary lines.
INFO_BY_DEFAULT = "@t"
# Monolog's channel is often just "app", so it names the service only when no container does.
CHANNEL = "channel"


class Name(NamedTuple):
    rank: int
    field: str
    path: str
    beside: str


def _table() -> dict[str, Name]:
    listed = [(field, name) for field, names in NAMES.items() for name in names.split()]
    listed += [
        (field, f"{context}.{name}")
        for context in CONTEXTS.split()
        for field, name in listed
        if field in IN_CONTEXTS
    ]
    names = (Name(rank, field, *name.partition("+")[::2]) for rank, (field, name) in enumerate(listed))
    return {name.path: name for name in names}


_TABLE = _table()
_PARENTS = frozenset(path[:end] for path in _TABLE for end, mark in enumerate(path) if mark == ".")
# A record with none of these has nothing to translate.
TOP_NAMES = frozenset(_TABLE) | _PARENTS


def named_values(line: Members) -> list[tuple[Name, bytes]]:
    """What the line holds under the table's names, best first."""
    found: Members = {}
    objects = [("", line)]
    for prefix, inside in objects:
        for name, raw in inside.items():
            path = prefix + name
            if path in _TABLE:
                found[path] = raw
            if path in _PARENTS and raw.startswith(b"{"):
                objects.append((f"{path}.", members(raw)))
    names = sorted(map(_TABLE.__getitem__, found))
    return [(name, found[name.path]) for name in names if not name.beside or name.beside in found]
