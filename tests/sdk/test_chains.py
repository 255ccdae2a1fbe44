import asyncio
import socket
import uuid
from contextlib import suppress
from types import SimpleNamespace

import httpx
import pytest
import requests
from fastapi import FastAPI, Request, Response
from requests.adapters import HTTPAdapter, Retry

from errata_sdk import ErrataMiddleware, correlate, propagate, set_user, step
from errata_sdk.context import Context, running
from errata_sdk.work import Work
from tests.sdk.peers import replay_headers, serving


@pytest.fixture(scope="module")
def callee():
    """Answers /STATUS with the query as headers. /STATUS,STATUS gives each in turn."""
    app, seen = FastAPI(), []

    @app.api_route("/{statuses}", methods=["GET", "POST"])
    async def answer(request: Request, statuses: str):
        turn = sum(earlier.path == request.url.path for earlier in seen)
        seen.append(
            SimpleNamespace(path=request.url.path, headers=request.headers, body=await request.body())
        )
        return Response(status_code=int((statuses.split(",") * 9)[turn]), headers=request.query_params)

    with serving(app) as client, socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{unused.getsockname()[1]}"
        yield SimpleNamespace(url=str(client.base_url).rstrip("/"), seen=seen, closed=closed)


@pytest.fixture(params=["httpx", "requests"])
def client(request):
    plain = (
        httpx.Client(follow_redirects=True, verify=False) if request.param == "httpx" else requests.Session()
    )
    if request.param == "requests":
        plain.trust_env = False
    with plain:
        yield propagate(propagate(plain))


def handle(callee, handler, seed="5" * 32):
    """Runs `handler` as a request. Gives the keys that the callee saw, and what the log would say."""
    callee.seen.clear()
    work = Work(frozenset(), lambda: seed)
    with running(Context(None, "заказы", work)), suppress(httpx.HTTPError, requests.RequestException):
        handler()
    return [each.headers.get("idempotency-key") for each in callee.seen], work.applied()


def test_each_write_gets_a_key_of_its_own_that_depends_only_on_the_seed(callee, client):
    def handler():
        for path in ("201", "201", "202"):
            client.post(f"{callee.url}/{path}", json={"at": str(uuid.uuid4())})
        client.get(f"{callee.url}/200")
        client.post(f"{callee.url}/201", headers={"Idempotency-Key": "own"})

    keys, _ = handle(callee, handler)

    assert keys[3:] == [None, "own"]
    assert {(key[:8], uuid.UUID(key).version) for key in keys[:3]} == {("e44a7a00", 4)}
    assert len(set(keys)) == 5
    assert handle(callee, handler)[0] == keys
    assert set(handle(callee, handler, seed="6" * 32)[0]) & set(keys) == {None, "own"}


def test_a_retry_keeps_its_key_and_shifts_no_other(callee, client):
    def handler():
        for body in ("first", "second"):
            while client.post(f"{callee.url}/500,429,201,201", json=body).status_code != 201:
                pass

    def without_retries():
        callee.seen.extend([SimpleNamespace(path="/500,429,201,201", headers={})] * 2)
        handler()

    first, *retries, second = handle(callee, handler)[0]

    assert retries == [first, first]
    assert handle(callee, without_retries)[0] == [None, None, first, second]


def test_a_request_object_that_is_sent_twice_is_two_writes(callee, client):
    url = f"{callee.url}/201"
    is_httpx = isinstance(client, httpx.Client)
    request = client.build_request("POST", url) if is_httpx else requests.Request("POST", url).prepare()

    keys, _ = handle(callee, lambda: [client.send(request), client.send(request)])

    assert len(set(keys)) == 2


def test_a_redirected_write_is_one_call(callee, client):
    keys, applied = handle(callee, lambda: client.post(f"{callee.url}/307?location=/400"))

    assert (len(keys), len(set(keys)), applied) == (2, 1, None)


def test_concurrent_calls_keep_their_keys_whichever_goes_first(callee):
    def keys_by_body(order):
        async def call(client, item):
            await client.post(f"{callee.url}/20{item}", content=b"own url %d" % item)
            with step(item):
                await client.post(f"{callee.url}/201", content=b"same url %d" % item)

        async def handler():
            async with propagate(httpx.AsyncClient(trust_env=False, verify=False)) as client:
                await asyncio.gather(*(call(client, item) for item in order))

        handle(callee, lambda: asyncio.run(handler()))
        return {each.body: each.headers["idempotency-key"] for each in callee.seen}

    keys = keys_by_body([0, 1, 2])

    assert len(set(keys.values())) == 6
    assert keys_by_body([2, 1, 0]) == keys


def test_only_a_write_that_was_provably_refused_is_not_counted(callee, client):
    refused = ["400", "409", "429", "503?Retry-After=1", "500?Errata-Applied=lost"]
    unknown = ["201", "500", "503", "409?Retry-After=1", "400?Errata-Applied=maybe", "303?location=/404"]
    unknown.append(f"303?location={callee.closed}")
    urls = {f"{callee.url}/{path}": "maybe" if path in unknown else None for path in refused + unknown}
    urls[callee.closed] = None

    assert {url: handle(callee, lambda url=url: client.post(url))[1] for url in urls} == urls


def test_a_write_that_got_no_answer_is_counted(callee, client):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"

        assert handle(callee, lambda: client.post(url, timeout=0.2))[1] == "maybe"


def test_a_refusal_after_the_clients_own_hidden_retry_proves_nothing(callee):
    with requests.Session() as session:
        session.trust_env = False
        retry = Retry(1, allowed_methods=["POST"], status_forcelist=[500])
        propagate(session).mount("http://", HTTPAdapter(max_retries=retry))

        keys, applied = handle(callee, lambda: session.post(f"{callee.url}/500,400"))

    assert (len(keys), len(set(keys)), applied) == (2, 1, "maybe")


def test_a_read_only_client_writes_nothing_and_a_nested_id_hides_no_write(callee, client):
    def nested():
        with correlate("other"):
            client.post(f"{callee.url}/200")

    assert handle(callee, nested)[1] == "maybe"
    assert handle(callee, lambda: propagate(client, read_only=True).post(f"{callee.url}/200")) == (
        [None],
        None,
    )


def test_a_replay_or_a_keyed_retry_of_the_outer_request_repeats_its_keys(make_errata, portal):
    orders, billing = FastAPI(), FastAPI()
    orders.add_middleware(ErrataMiddleware, errata=make_errata(service="заказы"))
    billing.add_middleware(ErrataMiddleware, errata=make_errata(service="billing"))
    keys = []

    @billing.post("/charges")
    def charge(request: Request):
        keys.append(request.headers["Idempotency-Key"])
        raise TimeoutError

    @orders.post("/orders")
    def order(user: str = "anna"):
        set_user(user)
        to_billing.post("/charges").raise_for_status()

    with serving(billing) as to_billing, serving(orders) as client:
        propagate(to_billing)
        assert client.post("/orders").headers["Errata-Applied"] == "lost"
        inner, outer = sorted(portal.wait_for_logs(2), key=lambda log: log["service_name"])
        seed = {"errata-seed": outer["request_context"]["headers"]["errata-seed"]}
        client.post("/orders", headers=replay_headers("/orders", b"", signed=seed))
        client.post("/orders")
        for tenant in ("a", "a", "b"):
            client.post("/orders", headers={"Idempotency-Key": "k", "X-Tenant": tenant})

    assert (inner["caller"], inner["correlation_id"]) == ("заказы", outer["correlation_id"])
    assert not {"caller", "applied"} & outer.keys()
    assert [keys.index(key) for key in keys] == [0, 0, 2, 3, 3, 5]
