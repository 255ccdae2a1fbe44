"""The directory from real web processes, also behind nginx and in a browser."""

import os
import shutil
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from django.db import connection, transaction
from django.utils import timezone

from errors.base.access.actors import system_actor
from errors.registry.drafts import save_code
from errors.registry.publishing import publish
from errors.registry.starters import publish_starter
from portal.stack.process import Process
from tests.support.ports import free_port
from tests.support.processes import is_ready
from tests.support.waiting import eventually

PATH = "/api/v1/auth/error-directory"
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
  uwsgi_temp_path tmp; scgi_temp_path tmp;
  gzip on; gzip_types application/json;
  proxy_cache_path cache keys_zone=directory:1m;
  server {{
    listen 127.0.0.1:{port};
    location / {{ proxy_pass {web}; }}
    location /recompressed/ {{ proxy_pass {web}/; proxy_set_header Accept-Encoding ""; }}
    location /cached/ {{
      proxy_pass {web}/; proxy_cache directory; add_header X-Cache $upstream_cache_status;
    }}
  }}
}}
"""


@pytest.fixture
def phone():
    """Opens a connection for each request, so that requests reach every worker."""
    with httpx.Client(trust_env=False, verify=False, timeout=30, headers={"Connection": "close"}) as client:
        yield client


@pytest.fixture
def served(web, phone, directory):
    """The shared web process, once it has caught up with this test's database."""
    eventually(lambda: phone.get(web + PATH).json() == directory())
    return web


@pytest.fixture
def nginx(served, tmp_path):
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "This test needs nginx."
    port = free_port()
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, web=served))
    command = [program, "-p", str(tmp_path), "-c", "nginx.conf", "-e", "stderr"]
    process = Process("nginx", command, dict(os.environ), tmp_path / "nginx.log")
    process.start()
    try:
        process.wait_until(lambda: is_ready(f"http://127.0.0.1:{port}"))
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()


def test_the_front_replays_the_views_bytes_and_headers(served, phone, client):
    for headers in (
        {"Accept-Encoding": "identity"},
        {"Accept-Encoding": "identity", "Accept-Language": "en"},
    ):
        view = client.get(PATH, headers=headers)
        front = phone.get(f"{served}{PATH}/", headers=headers | {"X-Correlation-ID": "mine"})
        head = phone.head(served + PATH, headers=headers)

        assert (front.content, head.content) == (view.content, b"")
        assert front.headers["X-Correlation-ID"] == "mine"
        for name in ("ETag", "Vary", "Cache-Control", "Content-Length", "Content-Language", "Content-Type"):
            assert front.headers[name] == head.headers[name] == view[name]
    assert phone.post(served + PATH).status_code == 405


def test_the_directory_is_new_as_soon_as_publishing_has_answered(served, phone, api, monkeypatch):
    monkeypatch.setattr("errors.registry.front.SPREAD_SECONDS", 3)  # A busy machine refreshes late.
    editor = api("editor")
    editor.patch("/api/v1/error-codes/ERR-702", {"allow_retry": False})

    version = editor.post("/api/v1/releases").json()["version"]

    assert [phone.get(served + PATH).json()["version"] for _ in range(5)] == [version] * 5


def test_revalidation_and_languages_survive_nginx(nginx, phone, directory):
    for prefix in ("", "/recompressed", "/cached"):
        url = nginx + prefix + PATH
        first = phone.get(url)

        assert (first.headers["Content-Encoding"], first.json()) == ("gzip", directory())
        assert first.headers["ETag"].startswith("W/")
        assert phone.get(url, headers={"If-None-Match": first.headers["ETag"]}).status_code == 304
        assert phone.get(url, headers={"Accept-Language": "en"}).json() == directory(lang="en")
        assert "Content-Encoding" not in phone.get(url, headers={"Accept-Encoding": "identity"}).headers
    assert phone.get(f"{nginx}/cached{PATH}").headers["X-Cache"] == "HIT"


def test_a_page_from_another_origin_reads_the_etag_and_revalidates(nginx, served, new_page):
    page = new_page()
    # nginx's own error page has no content security policy.
    page.goto(f"{nginx}/%00")

    seen = page.evaluate(
        """async (url) => {
          const first = await fetch(url, {headers: {Authorization: "Bearer old"}});
          const second = await fetch(url, {headers: {"If-None-Match": first.headers.get("ETag")}});
          return [first.status, first.headers.has("X-Correlation-ID"), second.status];
        }""",
        served + PATH,
    )

    assert seen == [200, True, 304]


def test_a_web_build_for_testers_may_send_its_key_for_the_draft(served, phone):
    preflight = phone.options(f"{served}{PATH}/draft")

    assert (preflight.status_code, "Authorization" in preflight.headers["Access-Control-Allow-Headers"]) == (
        204,
        True,
    )


def wait_for_second_refresh(*, workers, since):
    """Shows that each worker has loaded the directory, without sending any a request."""
    refreshes = defaultdict(set)

    def all_loaded():
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT pid, query_start FROM pg_stat_activity WHERE backend_start > %s AND query LIKE %s",
                [since, 'SELECT "access_application"%'],
            )
            for pid, at in cursor.fetchall():
                refreshes[pid].add(at)
        return sum(len(times) > 1 for times in refreshes.values()) == workers

    eventually(all_loaded)


def test_workers_never_asked_before_serve_through_an_outage_and_follows_the_next_publish(
    roles, services, actor, other_application, phone
):
    publish_starter(system_actor(other_application), "field")
    started = timezone.now()
    url = roles.web(ERRATA_WEB_PROCESSES="2").url + PATH

    def versions(**query):
        with ThreadPoolExecutor(8) as threads:
            return set(threads.map(lambda _: phone.get(url, params=query).json()["version"], range(24)))

    wait_for_second_refresh(workers=2, since=started)
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("LOCK registry_release")
        eventually(lambda: cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone())
        assert versions(lang="en") == {"1.0.0"}
    services.postgres.stop()
    services.redis.stop()
    assert versions(app="other", lang="en") == {"1.0.0"}

    services.revive()
    save_code(actor, "702", {"owner": "someone"})
    publish(actor)
    eventually(lambda: versions() == {"1.0.1"})
