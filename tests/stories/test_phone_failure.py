"""A phone loses its network, and the console shows that the backend is not to blame."""

import json

from playwright.sync_api import expect

from tests.support.logs import record
from tests.support.phones import phone_record

# The headers that the JavaScript client sends.
POST = """async ([url, key, body]) => {
  const headers = { Authorization: `Bearer ${key}`, "Content-Type": "application/json" };
  Object.assign(headers, { "Idempotency-Key": "1", "X-Correlation-ID": "1" });
  return (await fetch(url, { method: "POST", headers, body })).json();
}"""


def test_a_network_failure_on_a_phone_is_not_the_backends_fault(web, key, http, browse, chromium, tmp_path):
    offline = phone_record(
        correlation_id="tap/7",
        device_model="Redmi Note 12",
        is_internet_reachable=False,
        signal_strength_dbm=-119,
        local_error_code="RN-NET-04",
        system_message="Network request failed",
    )
    refused = phone_record(correlation_id="tap/8", device_model="Pixel 8", error_code="ERR-702")
    # A page of another origin, so the browser asks for permission first.
    (tmp_path / "app.html").write_text("<title>App</title>")
    with chromium.new_context() as phone:
        app = phone.new_page()
        app.goto((tmp_path / "app.html").as_uri())
        body = json.dumps([json.loads(offline), json.loads(refused)])
        assert app.evaluate(POST, [f"{web}/api/v1/client-logs", key("mobile"), body])["accepted"] == 2
    http("ingest").post("/api/v1/error-logs", content=record(correlation_id="tap/8"))

    page = browse("engineer")
    page.goto("/admin/")
    page.locator("#phones").get_by_role("link", name="Network 1").click()
    page.get_by_role("link", name="Redmi Note 12").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name="Network request failed").click()
    verdict = ["The internet was unreachable.", "-119 dBm", "No service logged a failure"]
    expect(page.locator("#cause h2")).to_have_text("Likely cause: Network")
    expect(page.locator("#cause p")).to_contain_text(verdict)

    page.get_by_role("link", name="Timeline").click()
    expect(page.locator(".er-timeline li")).to_contain_text(["Likely cause: network"])
    expect(page.locator("[data-kind=server]")).to_have_count(0)

    page.get_by_label("Correlation id or user id").fill("tap/8")
    page.keyboard.press("Enter")
    expect(page.locator(".er-timeline li")).to_contain_text(["Likely cause: backend", "food_fastapi"])
