"""Serves one failing request under the Python SDK, whose DSN is in SENTRY_DSN."""

import sentry_sdk
from fastapi import FastAPI
from fastapi.testclient import TestClient
from sentry_sdk.integrations.fastapi import FastApiIntegration
from sentry_sdk.integrations.starlette import StarletteIntegration

sentry_sdk.init(
    release="food@1.4.0",
    auto_enabling_integrations=False,
    integrations=[StarletteIntegration(), FastApiIntegration()],
)
app = FastAPI()


@app.post("/api/v1/fridge/{name}")
async def add(name: str, body: dict):
    sentry_sdk.set_user({"id": "usr_204"})
    sentry_sdk.set_tag("error_code", "ERR-702")
    sentry_sdk.set_tag("correlation_id", "c-python")
    raise ValueError("гречка is not a list")


TestClient(app, raise_server_exceptions=False).post(
    "/api/v1/fridge/home?dry=1",
    json={"price": 1.5, "account": {"password": "hunter2-secret"}},
    headers={"Idempotency-Key": "k1"},
)
sentry_sdk.flush(30)
