"""A spike is found, resolved, and comes back."""

from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from errors.logs.models import FeedEntry
from replay.models import Job
from tests.support.logs import record
from tests.support.waiting import eventually


def test_a_spike_becomes_a_resolved_group_and_then_a_regression(roles, http, browse):
    roles.start("worker")
    roles.start("scheduler")
    service = http("ingest")

    def report(count, **fields):
        timeouts = [
            record(
                error_code="ERR-924",
                exception_class="DatabaseTimeoutException",
                message=f"timed out after {3000 + n} ms",
                user_id=f"usr_{n % 7}",
                **fields,
            )
            for n in range(count)
        ]
        assert service.post("/api/v1/error-logs", content=b"\n".join(timeouts)).json()["accepted"] == count
        eventually(lambda: not FeedEntry.objects.filter(feed__in=["triage", "operations"]).exists())

    service.post("/api/v1/error-logs", content=record())
    report(40, release="2.4.0")
    page = browse("operator")
    page.goto("/admin/")
    expect(page.get_by_role("link", name="41 errors")).to_be_visible()
    page.locator("#busiest-groups tr").first.get_by_role("link").click()
    expect(page.locator(".er-stat b")).to_have_text(["40", "7", "40", "0"])

    page.get_by_label("Note").fill("The index was lost; fixed in 2.4.1.")
    page.get_by_role("button", name="Add note").click()
    page.locator("summary", has_text="Assign").click()
    page.get_by_role("button", name="operator-of-default").click()
    page.get_by_role("button", name="Resolve").click()
    expect(page.get_by_text("A failure after that time reopens it.")).to_be_visible()
    group_page = page.url

    page.get_by_role("button", name="Replay all unrecovered").click()
    page.wait_for_url("**/replay/**")
    assert eventually(lambda: Job.objects.filter(state="preview").first()).total == 40

    report(1, release="2.4.0", timestamp=timezone.now() - timedelta(hours=1))
    page.goto(group_page)
    expect(page.get_by_text("1 log has arrived since")).to_be_visible()

    report(2, release="2.4.2")
    page.goto("/admin/")
    page.get_by_role("link", name="Regressed: 1").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_label("Select all").check()
    page.locator("summary", has_text="Mute").click()
    page.get_by_role("button", name="For an hour").click()
    page.get_by_role("link", name="Muted 1").click()
    page.get_by_role("link", name="DatabaseTimeoutException").click()

    story = ["Muted", "Failed again 2.4.2", "Resolved", "Assigned", "The index was lost", "First seen 2.4.0"]
    expect(page.locator("#history li")).to_contain_text(story)
