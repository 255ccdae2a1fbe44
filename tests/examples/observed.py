"""The fridge with Sentry's SDK and OpenTelemetry, and fifty users. Each writes what it gets to FRIDGE_SEEN.

`uvicorn --factory tests.examples.observed:service` and `celery -A tests.examples.observed:tasks worker`.
"""

import json
import os

import sentry_sdk
from opentelemetry import trace
from opentelemetry.instrumentation.celery import CeleryInstrumentor
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from sentry_sdk.integrations.celery import CeleryIntegration

from examples.fridge.worker import app as tasks  # noqa: F401


def note(who, exception, trace_id=None):
    with open(os.environ["FRIDGE_SEEN"], "a") as file:  # noqa: PTH123
        file.write(json.dumps([who, exception.rpartition(".")[2], trace_id]) + "\n")


class SentryToFile(sentry_sdk.transport.Transport):
    def capture_envelope(self, envelope):
        if event := envelope.get_event():
            note("sentry", event["exception"]["values"][-1]["type"])


class SpansToFile(SpanProcessor):
    def on_end(self, span):
        if span.status.status_code == trace.StatusCode.ERROR:
            raised = [event.attributes["exception.type"] for event in span.events]
            status = span.attributes.get("http.status_code")
            note("otel", raised[-1] if raised else str(status), f"{span.context.trace_id:032x}")


def observe(*integrations):
    sentry_sdk.init(
        "http://key@127.0.0.1/1",
        transport=SentryToFile,
        default_integrations=False,
        integrations=[CeleryIntegration(), *integrations],
        data_collection={"stack_frame_variables": False, "frame_context_lines": 0},
    )


def service():
    from opentelemetry.instrumentation.fastapi import FastAPIInstrumentor
    from sentry_sdk.integrations.fastapi import FastApiIntegration
    from sentry_sdk.integrations.starlette import StarletteIntegration

    observe(StarletteIntegration(), FastApiIntegration())
    from examples.fridge.app import USERS_BY_TOKEN, create_app

    USERS_BY_TOKEN.update({f"token-{n}": f"usr_{n}" for n in range(50)})
    app = create_app()
    FastAPIInstrumentor.instrument_app(app, exclude_spans=["receive", "send"])
    return app


observe()
trace.set_tracer_provider(TracerProvider())
trace.get_tracer_provider().add_span_processor(SpansToFile())
CeleryInstrumentor().instrument()
