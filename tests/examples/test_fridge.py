import json

import pytest

from tests.examples.fridge import ADD, EMPTY, SIGNED_IN, Fridge
from tests.sdk.peers import SECRET, StandInPortal

BODY = json.dumps({"products": ["ГРЕЧКА"]}, ensure_ascii=False).encode()
PHONE = SIGNED_IN | {"Content-Type": "application/json", "Idempotency-Key": "key-1"}


@pytest.fixture
def fridge(services, tmp_path):
    with StandInPortal() as portal:
        fridge = Fridge(services, tmp_path, url=portal.url, key="ingest-key", replay_secret=SECRET)
        with fridge.running(bug=False):
            yield fridge


def test_a_user_sees_only_their_own_products(fridge):
    [product_id] = fridge.add("ГРЕЧКА").json()["added"]
    fridge.add("milk", Authorization="Bearer demo-token-2")

    answer = fridge.client.get("/api/v1/fridge/products", headers=SIGNED_IN)

    assert answer.json() == {"products": [{"id": product_id, "name": "ГРЕЧКА"}]}


def test_a_key_belongs_to_one_user_and_one_request(fridge):
    def add(body, **changes):
        return fridge.client.post(ADD, content=body, headers=PHONE | changes).status_code

    assert add(BODY) == 201
    assert add(b'{"products": ["milk"]}') == 422
    assert add(BODY, Authorization="Bearer demo-token-2") == 201
    assert add(BODY, **{"Idempotency-Key": ""}) == 400
    assert add(BODY, Authorization="none", **{"X-Replay-Id": "r-1", "X-Replay-User": "usr_204"}) == 401
    assert fridge.rows() == dict.fromkeys(EMPTY, 2)


def test_consuming_twice_is_a_business_error(fridge):
    [product_id] = fridge.client.post(ADD, content=BODY, headers=PHONE).json()["added"]

    def consume(key):
        headers = PHONE | {"Idempotency-Key": key}
        return fridge.client.post("/api/v1/fridge/consume", json={"product_id": product_id}, headers=headers)

    assert consume("a").json() == consume("a").json() == {"consumed": "ГРЕЧКА"}
    assert (consume("b").status_code, consume("b").json()["error_code"]) == (409, "ERR-901")
