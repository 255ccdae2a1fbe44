import asyncio
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import asyncpg
import pytest

from errata_sdk import Errata
from examples.fridge.app import create_app
from tests.sdk.peers import SECRET, StandInPortal, payload, replay_headers, serving

ADD = "/api/v1/fridge/add-by-text"
BODY = json.dumps({"products": ["ГРЕЧКА"]}, ensure_ascii=False).encode()
JSON = {"Content-Type": "application/json"}
PHONE = JSON | {"Authorization": "Bearer demo-token-1", "Idempotency-Key": "key-1"}


@pytest.fixture
def fridge(services, tmp_path):
    url = services.create_database(f"fridge_{uuid.uuid4().hex}")

    async def count(table):
        db = await asyncpg.connect(url)
        try:
            return await db.fetchval(f"SELECT count(*) FROM {table}")
        finally:
            await db.close()

    def rows():
        return [asyncio.run(count(table)) for table in ("products", "history", "idempotency_keys")]

    with StandInPortal() as portal:
        errata = Errata(
            "food_fastapi", url=portal.url, key="ingest-key", replay_secret=SECRET, spool_dir=tmp_path
        )
        app = create_app(url, errata)
        with serving(app) as client:
            yield SimpleNamespace(app=app, client=client, portal=portal, rows=rows)


def test_the_bug_rolls_back_and_after_the_fix_racing_replays_and_retries_add_the_product_once(fridge):
    fridge.app.state.bug = True
    failed = fridge.client.post(ADD, content=BODY, headers=PHONE)
    assert (failed.status_code, failed.json()["error_code"]) == (400, "ERR-702")
    assert fridge.rows() == [0, 0, 0]
    [log] = fridge.portal.wait_for_logs()
    assert log["exception_class"] == "asyncpg.exceptions.DataError"

    fridge.app.state.bug = False
    saved = log["request_context"]
    replay = JSON | replay_headers(ADD, payload(log), user=saved["user_id"], key=saved["idempotency_key"])
    with ThreadPoolExecutor(8) as pool:
        senders = [replay, PHONE] * 4
        answers = list(
            pool.map(lambda headers: fridge.client.post(ADD, content=BODY, headers=headers), senders)
        )

    assert {(answer.status_code, answer.text) for answer in answers} == {(201, answers[0].text)}
    assert fridge.rows() == [1, 1, 1]
    products = fridge.client.get("/api/v1/fridge/products", headers=PHONE).json()["products"]
    assert [product["name"] for product in products] == ["ГРЕЧКА"]


def test_a_key_belongs_to_one_user_and_one_request(fridge):
    def add(body, **changes):
        return fridge.client.post(ADD, content=body, headers=PHONE | changes).status_code

    assert add(BODY) == 201
    assert add(b'{"products": ["milk"]}') == 422
    assert add(BODY, Authorization="Bearer demo-token-2") == 201
    assert add(BODY, **{"Idempotency-Key": ""}) == 400
    assert add(BODY, Authorization="none", **{"X-Replay-Id": "r-1", "X-Replay-User": "usr_204"}) == 401
    assert fridge.rows() == [2, 2, 2]


def test_consuming_twice_is_a_business_error(fridge):
    [product_id] = fridge.client.post(ADD, content=BODY, headers=PHONE).json()["added"]

    def consume(key):
        headers = PHONE | {"Idempotency-Key": key}
        return fridge.client.post("/api/v1/fridge/consume", json={"product_id": product_id}, headers=headers)

    assert consume("a").json() == consume("a").json() == {"consumed": "ГРЕЧКА"}
    assert (consume("b").status_code, consume("b").json()["error_code"]) == (409, "ERR-901")
