"""python -m benchmarks.failing_shop FILE: requests fail under the real Sentry and OpenTelemetry SDKs.

Writes what the SDKs would send, as MessagePack. It is a process of its own, since they patch libraries.
"""

import logging
import random
import sys
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import uuid4

import django
import httpx
import msgspec
import sentry_sdk
import sqlalchemy
from django.conf import settings
from django.db import connection, transaction
from django.http import HttpRequest, HttpResponse
from django.template import Context, Engine
from django.test import Client
from django.urls import path
from fastapi import FastAPI
from fastapi.testclient import TestClient
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.instrumentation.fastapi import FastAPIInstrumentor
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from sentry_sdk.envelope import Envelope
from sentry_sdk.integrations.django import DjangoIntegration
from sentry_sdk.integrations.logging import LoggingIntegration
from sentry_sdk.transport import Transport

from benchmarks.data import PRODUCTS

ROUNDS = 5
# As for signing in, limits, languages and logging. Each deepens the trace.
MIDDLEWARES = 4
Order = dict[str, Any]

log = logging.getLogger("shop")
ledger = sqlalchemy.create_engine("sqlite://?check_same_thread=false", poolclass=sqlalchemy.StaticPool)
payments = sqlalchemy.table("payments", sqlalchemy.column("reference"), sqlalchemy.column("email"))
bank = httpx.Client(base_url="http://bank", transport=httpx.MockTransport(lambda _: httpx.Response(502)))


def reserve(order: Order) -> None:
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("CREATE TABLE reserved (reference text PRIMARY KEY)")
        for _ in order["products"]:
            cursor.execute("INSERT INTO reserved VALUES (%s)", [order["reference"]])


def record(order: Order) -> None:
    with ledger.begin() as database:
        database.execute(payments.insert().values(reference=order["reference"], email=order["email"]))


def charge(order: Order) -> None:
    try:
        bank.post(f"/charges/{order['reference']}", json=order).raise_for_status()
    except httpx.HTTPError as error:
        raise RuntimeError(f"the bank did not charge {order['reference']}") from error


def receipt(order: Order) -> None:
    page = Engine().from_string("{% for product in products %}{{ product.name }} {{ total }}{% endfor %}")
    page.render(Context(order | {"total": lambda: Decimal(order["reference"])}))


STEPS = {step.__name__: step for step in (reserve, record, charge, receipt)}


def fulfil(step: str, order: Order) -> None:
    sentry_sdk.set_user({"id": order["user"]})
    for product in order["products"]:
        log.info("Added %s to %s", product["name"], order["reference"])
    STEPS[step](order)


def django_view(request: HttpRequest, step: str) -> HttpResponse:
    fulfil(step, msgspec.json.decode(request.body))
    return HttpResponse()


urlpatterns = [path("orders/<step>", django_view)]


def orders() -> list[dict[str, Any]]:
    """Each is the arguments of a POST. Random values are hexadecimal, so `real_events` can renew them."""
    return [
        {
            "path": f"/orders/{step}",
            "headers": {"Authorization": f"Bearer {uuid4().hex}", "X-Correlation-ID": uuid4().hex},
            "order": {
                "reference": f"ord_{uuid4().hex[:12]}",
                "user": f"usr_{uuid4().hex[:12]}",
                "email": f"{uuid4().hex[:12]}@example.com",
                "products": [
                    {"name": name, "grams": random.randrange(2000)}
                    for name in random.sample(PRODUCTS, random.randrange(2, 8))
                ],
            },
        }
        for step in [*STEPS] * ROUNDS
    ]


def sentry_envelopes() -> list[bytes]:
    sent: list[bytes] = []

    class Kept(Transport):
        def capture_envelope(self, envelope: Envelope) -> None:
            if envelope.get_event():
                sent.append(envelope.serialize())

    sentry_sdk.init(
        "http://key@127.0.0.1/1",
        transport=Kept,
        release="shop@1.4.0",
        auto_enabling_integrations=False,
        integrations=[DjangoIntegration(), LoggingIntegration(breadcrumb_level=logging.INFO)],
    )
    for each in orders():
        with sentry_sdk.isolation_scope():
            client = Client(raise_request_exception=False, headers=each["headers"])
            client.post(each["path"], each["order"], "application/json")
    return sent


def otlp_requests() -> list[bytes]:
    api, spans = FastAPI(), InMemorySpanExporter()
    provider = TracerProvider(resource=Resource({"service.name": "shop", "service.version": "1.4.0"}))
    provider.add_span_processor(SimpleSpanProcessor(spans))
    api.post("/orders/{step}")(fulfil)
    for _ in range(MIDDLEWARES):
        api.middleware("http")(lambda request, call_next: call_next(request))
    FastAPIInstrumentor.instrument_app(api, tracer_provider=provider)
    client, sent = TestClient(api, raise_server_exceptions=False), []
    for each in orders():
        client.post(each["path"], json=each["order"], headers=each["headers"])
        sent.append(encode_spans(spans.get_finished_spans()).SerializeToString())
        spans.clear()
    return sent


if __name__ == "__main__":
    settings.configure(
        ROOT_URLCONF=__name__,
        ALLOWED_HOSTS=["*"],
        SECRET_KEY=uuid4().hex,
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
        MIDDLEWARE=[
            "django.middleware.security.SecurityMiddleware",
            "django.middleware.common.CommonMiddleware",
        ],
    )
    django.setup()
    log.setLevel(logging.INFO)
    logging.getLogger().addHandler(logging.NullHandler())
    Path(sys.argv[1]).write_bytes(
        msgspec.msgpack.encode({"otlp": otlp_requests(), "sentry": sentry_envelopes()})
    )
