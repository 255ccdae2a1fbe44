from uuid import UUID

import pytest


def test_a_list_pages_through_everything_once(api, key):
    client = api()
    for _ in range(4):
        key("ingest")
    seen, link = [], "/api/v1/keys/?limit=2"
    while link:
        page = client.get(link).json()
        seen += [row["id"] for row in page["results"]]
        link = page["next"]
    assert seen == sorted(set(seen), reverse=True)
    assert len(seen) == 5


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("GET", "/api/v1/keys?limt=2", b"", 400, "'limt'"),
        ("GET", "/api/v1/keys?limit=1001", b"", 400, "limit:"),
        ("GET", "/api/v1/keys?limit=1&limit=2", b"", 400, "more than once"),
        ("GET", "/api/v1/audit-log?q=%00", b"", 400, "NUL"),
        ("GET", "/api/v1/nothing", b"", 404, "nothing at this address"),
        ("DELETE", "/api/v1/keys", b"", 405, "DELETE"),
        ("POST", f"/api/v1/keys/{10**30}/revoke", b"", 404, "no such"),
        ("POST", "/api/v1/keys", b"[]", 400, "JSON object"),
        ("POST", "/api/v1/keys", b'{"role": ', 400, "not valid JSON"),
        ("POST", "/api/v1/keys", b'{"role": "\xff"}', 400, "not valid JSON"),
        ("POST", "/api/v1/keys", b'{"role": "king"}', 400, "role:"),
        ("POST", "/api/v1/keys", b'{"role": "\\ud800"}', 400, "lone surrogate"),
        ("POST", "/api/v1/keys", b'{"role": "admin", "name": "\\u0000"}', 400, "name:"),
        ("POST", "/api/v1/keys", b"[" * 10_000, 400, "200 levels"),
        pytest.param(
            "POST", "/api/v1/keys", b"[" + b"{}," * 300_000 + b"{}]", 413, "500000 values", id="wide"
        ),
    ],
)
def test_a_mistake_gets_problem_details_that_name_it(api, method, path, body, status, cause):
    answer = api().generic(method, path, body, "application/x-www-form-urlencoded")

    assert (answer.status_code, answer["Content-Type"]) == (status, "application/problem+json")
    assert answer.json()["status"] == status
    assert cause in answer.json()["detail"]
    assert UUID(answer["X-Correlation-ID"]).version == 4


def test_the_callers_correlation_id_comes_back_and_reaches_the_audit_log(api):
    client = api()
    answer = client.post("/api/v1/keys", {"role": "ingest"}, headers={"X-Correlation-ID": "deploy 42"})
    assert answer["X-Correlation-ID"] == "deploy 42"
    assert client.get("/api/v1/audit-log").json()["results"][0]["correlation_id"] == "deploy 42"


def test_the_api_reference_loads_from_the_portal_alone(new_page, web):
    page, fetched = new_page(), []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(f"{web}/api/v1/docs")
    page.get_by_text("Store logs", exact=True).wait_for()
    assert all(url.startswith((web, "data:")) for url in fetched)
