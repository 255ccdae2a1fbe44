"""The whole product from one command, as a newcomer meets it."""

import json
import subprocess

from playwright.sync_api import expect

from tests.support.instance import Instance
from tests.support.logs import record
from tests.support.target import LedgerTarget
from tests.support.waiting import eventually

PAYLOAD = '{"price": 1.10, "id": 9007199254740993,  "note": "a\\u0000b", "products": ["ГРЕЧКА"]}'.encode()
MESSAGE = "Проверьте список и отправьте его ещё раз."


def curl(*arguments):
    return json.loads(subprocess.check_output(["curl", "--silent", "--fail", *arguments]))


def start_and_watch(page):
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_text("Finished", exact=True)).to_be_visible(timeout=90_000)


def test_publish_a_message_then_store_find_and_replay_a_failure(tmp_path, new_page):
    with Instance(tmp_path) as portal, LedgerTarget() as target:
        page, directory = new_page(), f"{portal.url}/api/v1/auth/error-directory"
        portal.sign_in(page)

        page.get_by_role("link", name="Codes").first.click()
        page.get_by_role("link", name="ERR-702").click()
        page.get_by_label("Message, ru").fill(MESSAGE)
        page.get_by_role("button", name="Save").click()
        assert curl(directory)["version"] == "1.0.0"
        page.get_by_role("link", name="Publish").first.click()
        page.get_by_role("button", name="Publish").click()
        # One fetch for both, since each web process learns of the version by itself.
        published = eventually(lambda: (now := curl(directory))["version"] == "1.0.1" and now)
        assert published["errors"]["ERR-702"]["message"] == MESSAGE

        page.get_by_role("link", name="Targets").click()
        page.get_by_role("link", name="New target").click()
        page.locator("[name=service_name]").fill("food_fastapi")
        page.locator("[name=base_url]").fill(target.url)
        page.get_by_role("button", name="Save").click()

        key = portal.run("key", "create", "--role", "ingest").stdout.strip()
        logs = b"\n".join([record(correlation_id="complaint-7", raw_payload=PAYLOAD), record()])
        answer = curl(
            f"{portal.url}/api/v1/error-logs", "-H", f"Authorization: Bearer {key}", "--data-binary", logs
        )
        assert answer["accepted"] == 2

        page.goto(f"{portal.url}/admin/logs/")
        page.get_by_role("searchbox").fill("complaint-7")
        page.keyboard.press("Enter")
        page.wait_for_url("**/*complaint-7*")
        page.get_by_role("link", name="argument $2 must be text").click()
        log_page = page.url
        page.get_by_role("button", name="Replay").click()
        assert target.requests == []
        start_and_watch(page)

        [received] = target.requests
        assert (received.method, received.target, received.body) == (
            "POST",
            "/api/v1/fridge/add-by-text",
            PAYLOAD,
        )
        page.goto(log_page)
        expect(page.get_by_text("Recovered", exact=True).first).to_be_visible()


def test_a_newcomer_presses_replay_in_the_demo(tmp_path, new_page):
    with Instance(tmp_path, "--demo") as portal:
        page, api = new_page(), portal.client()
        portal.sign_in(page)

        def logs(client, **parameters):
            return client.get("/api/v1/error-logs", params=parameters).json()["results"]

        assert logs(portal.client(app="field"))
        assert logs(api, error_code="ERR-702", replay_state="unrecovered")

        page.get_by_role("link", name="DataError").first.click()
        page.get_by_role("button", name="Replay all unrecovered").click()
        start_and_watch(page)

        assert logs(api, error_code="ERR-702", replay_state="unrecovered") == []
        assert logs(api, error_code="ERR-702", replay_state="recovered")
