from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import httpx
import pytest

from tests.portal.production.cluster import cluster
from tests.support.logs import record
from tests.support.target import LedgerTarget, Reply
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

ORDERS = 120


def order(number):
    message = "Ёмкость ПЕРЕПОЛНЕНА" if number % 10 == 0 else "pool timed out"
    return record(
        event_id=f"e{number}", user_id=f"usr_{number % 20}", message=message, raw_payload={"n": number}
    )


def each_log_sent_twice_at_once_is_stored_once(http):
    batches = [b"\n".join(map(order, range(start, start + 10))) for start in range(0, ORDERS, 10)]
    twice = [batch for batch in batches for _ in range(2)]
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda body: http.post("/api/v1/error-logs", content=body).json(), twice))
    assert (
        sum(answer["accepted"] for answer in answers) == sum(each["duplicates"] for each in answers) == ORDERS
    )


def search_folds_russian_case(http):
    found = http.get("/api/v1/error-logs", params={"q": "переполнена"}).json()["results"]
    assert sorted(log["event_id"] for log in found) == sorted(f"e{number}" for number in range(0, ORDERS, 10))


def a_release_reaches_every_web_process(http, web_urls):
    http.patch("/api/v1/error-codes/ERR-702", json={"texts": {"ru": {"title": "Новое"}}}).raise_for_status()
    http.post("/api/v1/releases", json={}).raise_for_status()
    for url in web_urls:
        eventually(lambda url=url: "Новое" in httpx.get(f"{url}/api/v1/auth/error-directory").text)


def replay_sends_each_once_in_order_within_the_limit(http):
    with LedgerTarget(lambda _: Reply(delay=0.02)) as target:
        settings = {"service_name": "food_fastapi", "base_url": target.url, "rate_per_second": None}
        http.post("/api/v1/replay-targets", json=settings | {"concurrency": 4}).raise_for_status()
        job = f"/api/v1/replay-jobs/{http.post('/api/v1/replay-jobs', json={'filter': {}}).json()['id']}"
        eventually(lambda: http.get(job).json()["state"] == "preview")
        http.post(f"{job}/start").raise_for_status()
        eventually(lambda: http.get(job).json()["state"] == "finished")
    sent = [request.json()["n"] for request in target.requests]
    assert sorted(sent, key=lambda number: number % 20) == sorted(
        range(ORDERS), key=lambda number: number % 20
    )
    assert http.get(job).json()["counts"]["delivered"] == ORDERS
    assert target.peak_concurrency <= 4


def pages_need_tls_and_probes_do_not(http, web_urls):
    assert "Secure" in http.get("/admin/login/").headers["Set-Cookie"]
    assert httpx.get(f"{web_urls[0]}/admin/").headers["Location"] == str(http.base_url.join("/admin/"))
    assert httpx.get(f"{web_urls[0]}/healthz").status_code == 200


def nginx_hides_one_dead_web_process_and_reports_two(http, webs):
    webs[0].kill()
    assert [http.get("/readyz").status_code for _ in range(4)] == [200] * 4
    webs[1].kill()
    outage = http.post("/api/v1/error-logs", content=order(0))
    assert (outage.status_code, outage.headers["Retry-After"], outage.json()["status"]) == (503, "5", 503)


@pytest.mark.parametrize("major", [15, 18])
def test_two_of_everything_behind_nginx_and_pgbouncer_give_the_right_results(tmp_path, major):
    with cluster(tmp_path, major) as portal:
        each_log_sent_twice_at_once_is_stored_once(portal.http)
        search_folds_russian_case(portal.http)
        a_release_reaches_every_web_process(portal.http, portal.web_urls)
        replay_sends_each_once_in_order_within_the_limit(portal.http)
        pages_need_tls_and_probes_do_not(portal.http, portal.web_urls)

        doctor = portal.run("doctor")
        assert doctor.returncode == 0, doctor.stdout
        assert f"Version {major}, through a pooler" in doctor.stdout
        assert "connection pooler" in portal.run("backup", tmp_path / "backup").stderr
        assert all(role.alive for role in portal.others)
        assert [log.name for log in tmp_path.glob("role-*.log") if '"error"' in log.read_text()] == []

        nginx_hides_one_dead_web_process_and_reports_two(portal.http, portal.webs)
        assert "переполнена" not in unquote((tmp_path / "access.txt").read_text())
