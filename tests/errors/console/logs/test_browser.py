import re
from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from tests.support.logs import add_log, add_logs, record

REFRESH = "htmx.trigger('#results', 'refresh')"


def test_from_the_chart_and_the_search_box_to_a_payload(browse, application):
    earlier = timezone.now() - timedelta(hours=20)
    add_logs(application, [record(), record(timestamp=earlier, raw_payload=b'{"order":"A-77","price":1.10}')])
    page = browse("engineer", timezone_id="Asia/Tokyo")
    page.goto("/admin/logs/")
    rows, plot = page.locator(".er-logs tbody tr"), page.locator("[data-zoom]").bounding_box()
    expect(rows).to_have_count(2)

    page.mouse.move(plot["x"] + 2, plot["y"] + 20)
    page.mouse.down()
    page.mouse.move(plot["x"] + plot["width"] / 2, plot["y"] + 20)
    page.mouse.up()
    expect(rows).to_have_count(1)
    expect(rows.locator("time")).to_contain_text(f"{earlier + timedelta(hours=9):%H:%M}")

    page.wait_for_load_state()
    page.keyboard.press("/")
    page.keyboard.type("a-77\n")
    expect(page).to_have_url(re.compile("q=a-77&since=.*until="))
    rows.get_by_role("link").click()
    expect(page.locator(".er-payload pre:visible")).to_contain_text('"price": 1.10')
    page.get_by_role("button", name="Raw").click()
    expect(page.locator(".er-payload pre:visible")).to_have_text('{"order":"A-77","price":1.10}')


def test_live_refresh_waits_for_a_selection(browse, application):
    add_log(application)
    page = browse("operator")
    page.goto("/admin/logs/")
    page.get_by_role("switch", name="Live").click()
    rows = page.locator(".er-logs tbody tr")
    expect(page.get_by_role("switch", name="Live")).to_be_checked()
    page.wait_for_load_state()
    rows.get_by_role("checkbox").check()
    expect(page.get_by_role("button", name="Replay selected 1")).to_be_enabled()
    add_log(application)

    page.evaluate(REFRESH)
    page.wait_for_function("() => !document.querySelector('.htmx-request')")
    expect(rows).to_have_count(1)
    expect(rows.get_by_role("checkbox")).to_be_checked()

    rows.get_by_role("checkbox").uncheck()
    expect(rows).to_have_count(2, timeout=30_000)
