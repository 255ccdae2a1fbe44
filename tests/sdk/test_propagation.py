import asyncio
import logging

import httpx
import requests
from fastapi import FastAPI, Request

from errata_sdk import CorrelationFilter, correlate, kafka_headers, propagate
from tests.sdk.peers import serving


def test_outgoing_calls_carry_the_id_of_their_own_context():
    app = FastAPI()

    @app.get("/")
    def seen(request: Request):
        return request.headers.get("X-Correlation-ID")

    async def concurrently(url):
        async def call(name):
            with correlate(name):
                return (await client.get(url)).json()

        async with propagate(httpx.AsyncClient(trust_env=False)) as client:
            return await asyncio.gather(call("a"), call("b"))

    with serving(app) as plain, requests.Session() as session:
        url, session.trust_env = str(plain.base_url), False
        for client in (propagate(plain), propagate(session)):
            with correlate("tap-1"):
                assert client.get(url).json() == "tap-1"
                assert client.get(url, headers={"x-correlation-id": "own"}).json() == "own"
            assert client.get(url).json() is None
        assert asyncio.run(concurrently(url)) == ["a", "b"]


def test_log_records_carry_the_id(caplog):
    caplog.handler.addFilter(added := CorrelationFilter())
    logger = logging.getLogger("service")

    with correlate("tap-1"):
        logger.error("inside")
        logger.error("own", extra={"correlation_id": "own"})
    logger.error("outside")

    caplog.handler.removeFilter(added)
    assert [record.correlation_id for record in caplog.records] == ["tap-1", "own", "-"]


def test_kafka_headers_carry_the_id_once():
    with correlate("tap-1"):
        headers = kafka_headers([("x-correlation-id", b"old"), ("type", None)])

    assert headers == [("type", None), ("X-Correlation-ID", b"tap-1")]
