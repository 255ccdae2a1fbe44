"""From one alert to the report, with real workers, a chat, a target and a service that tells users."""

import re

from playwright.sync_api import expect
from standardwebhooks import Webhook

from errors.logs.models import FeedEntry
from replay.models import Operation
from tests.replay.engine.test_successes import ago, success
from tests.support.logs import record
from tests.support.target import LedgerTarget, Reply
from tests.support.waiting import eventually

TRACE = """Traceback (most recent call last):
  File "/srv/shop/orders.py", line 31, in place_order
    total = price_of(item)
  File "/srv/shop/prices.py", line 8, in price_of
    return item["price"]
KeyError: 'price'
"""
BUG = {"error_code": "ERR-924", "exception_class": "KeyError", "message": "'price'", "stack_trace": TRACE}


def test_one_alert_leads_to_the_fix_the_replay_and_a_report_that_a_viewer_reads(roles, http, browse):
    with LedgerTarget() as chat, LedgerTarget() as shop, LedgerTarget() as notifier:
        admin, service = http(), http("ingest")

        def post(path, body):
            return admin.post(f"/api/v1/{path}", json=body).raise_for_status().json()

        post(
            "alert-channels",
            {
                "name": "On call",
                "medium": "slack",
                "url": chat.url,
                "language": "en",
                "kinds": ["new_group", "regression", "spike"],
            },
        )
        events = ["operation.recovered", "job.finished", "group.resolved"]
        hook = {"name": "Notifier", "medium": "webhook", "url": notifier.url, "kinds": [], "events": events}
        secret = post("alert-channels", hook)["signing_secret"]
        post("replay-targets", {"service_name": "food_fastapi", "base_url": shop.url})
        admin.patch("/api/v1/metrics/core-downtime-cost", json={"cost_per_operation": 120, "currency": "RUB"})
        shop.script = lambda received: Reply(422 if received.headers["X-Replay-User"] == "usr_11" else 200)

        # Twelve users' phones try three times each. One of them gets through later.
        logs = [
            record(user_id=f"usr_{n}", raw_payload=b"{}", timestamp=ago(seconds=200 - n - tries), **BUG)
            for n in range(12)
            for tries in (0, 2, 6)
        ]
        logs += [record(environment="staging", user_id="tester", **BUG)]
        bare = {
            "error_code": None,
            "exception_class": None,
            "http_status": 404,
            "method": "GET",
            "user_id": None,
        }
        logs += [record(endpoint=f"/{name}.ico", message="Not Found", **bare) for name in "abcdefghijkl"]
        assert service.post("/api/v1/error-logs", content=b"\n".join(logs)).json()["accepted"] == 49
        service.post("/api/v1/successes", json=success(ago(seconds=100), user_id="usr_0"))
        roles.start("worker")
        roles.start("scheduler")

        message = eventually(lambda: chat.requests)[0].json()["text"]
        assert "New group: ERR-924 · food_fastapi · KeyError" in message
        assert "prices.py in price_of" in message
        assert "production · users: 12 · operations: 12" in message
        eventually(lambda: not FeedEntry.objects.filter(feed="operations").exists())
        eventually(Operation.objects.filter(state="recovered").exists)

        page = browse("operator")
        page.goto(re.search(r"/admin/\S+", message)[0])
        expect(page.locator(".er-stat b")).to_have_text(["36", "12", "11", "1"])
        page.get_by_role("link", name="Incident report").click()
        expect(page.locator("#verdict")).to_have_text("Not fixed yet. Operations still lost: 11.")
        page.go_back()
        page.get_by_role("button", name="Resolve", exact=True).click()
        page.get_by_role("button", name="Replay all unrecovered").click()
        page.get_by_role("button", name="Start").click()
        expect(page.get_by_text("Finished", exact=True)).to_be_visible(timeout=90_000)

        eventually(lambda: len(notifier.requests) >= 13)
        told = [Webhook(secret).verify(each.body, dict(each.headers)) for each in notifier.requests]
        users = {each["data"]["user_id"] for each in told if each["type"] == "operation.recovered"}
        assert users == {f"usr_{n}" for n in range(11)}
        [resolved] = [each["data"] for each in told if each["type"] == "group.resolved"]

        page = browse("viewer")
        page.goto(re.search(r"/admin/\S+", resolved["report"])[0])
        expect(page.locator("#verdict")).to_have_text("Fixed. Operations still lost: 1.")
        expect(page.locator("#impact b")).to_have_text(["12", "12", "10", "1", "1", "1"])
        expect(page.locator("#timeline tr", has_text="Noticed")).to_contain_text("by an alert")
        expect(page.locator("#cost tr", has_text="Core").locator("td")).to_have_text(
            ["Core Downtime Cost", "1,440.00 RUB", "1,320.00 RUB", "120.00 RUB"]
        )
        with page.expect_download() as download:
            page.get_by_role("link", name="Markdown").click()
        text = download.value.path().read_text()
        assert "- Recovered by replay: 10" in text
        assert "usr_" not in text + page.content()
        assert sum("🔴" in each.json()["text"] for each in chat.requests) == 1
