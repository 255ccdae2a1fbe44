"""A user says "my report vanished" and quotes an order reference, and the on-call operator brings it back."""

import json
import re

from playwright.sync_api import expect

from tests.support.logs import record
from tests.support.replaying import add_target
from tests.support.target import LedgerTarget

REPORT = json.dumps({"order": "ЗК-2041/77", "products": ["ГРЕЧКА"]}).encode()
PATIENCE = 60_000


def test_a_vanished_report_is_found_by_its_order_reference_and_delivered_once(roles, actor, http, browse):
    roles.start("worker")
    roles.start("scheduler")
    service = http("ingest")
    shown = service.get("/api/v1/auth/error-directory?lang=en").json()["errors"]["ERR-702"]
    # The phone tried three times, and other users failed too.
    retries = [record(user_id="usr_204", raw_payload=REPORT) for _ in range(3)]
    others = [record(user_id=f"usr_{n}") for n in range(5)]
    assert service.post("/api/v1/error-logs", content=b"\n".join(retries + others)).json()["accepted"] == 8

    with LedgerTarget() as target:
        add_target(actor, target.url)
        page = browse("operator")
        page.goto("/admin/")
        page.get_by_role("searchbox", name="Search the logs").fill("зк-2041/77")
        page.keyboard.press("Enter")
        found = page.locator("tbody tr").filter(has_text="ERR-702")
        expect(found).to_have_count(3, timeout=PATIENCE)
        found.get_by_role("link", name="must be text").first.click()
        expect(page).to_have_url(re.compile(r"/admin/logs/\d+/"), timeout=PATIENCE)
        log = page.url
        for text in (shown["title"], shown["message"], "ЗК-2041/77"):
            expect(page.get_by_text(text).first).to_be_visible()
        expect(page.get_by_text("Recovered", exact=True)).to_have_count(0)

        page.get_by_role("button", name="Replay").click()
        expect(page.locator(".er-stat").filter(has_text="To send").locator("b")).to_have_text(
            "1", timeout=PATIENCE
        )
        assert target.requests == []
        page.get_by_role("button", name="Start").click()
        expect(page.get_by_text("Finished", exact=True).first).to_be_visible(timeout=PATIENCE)

        page.goto(log)
        expect(page.get_by_text("Recovered", exact=True).first).to_be_visible()
        expect(page.get_by_role("button", name="Replay")).to_have_count(0)
        assert [(each.body, each.headers["X-Replay-User"]) for each in target.applied] == [
            (REPORT, "usr_204")
        ]
        assert len(target.requests) == 1
    recovered = http("engineer").get("/api/v1/error-logs?replay_state=recovered").json()["results"]
    assert len(recovered) == 3
