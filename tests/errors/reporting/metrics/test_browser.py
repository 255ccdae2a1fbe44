from tests.errors.reporting.metrics.scenario import attempt, fail


def test_an_admin_opens_a_metric_zooms_into_a_day_and_deletes_it(application, browse):
    attempt(application, "/voice-note", 200)
    fail(application, "ERR-801", "/voice-note", 3)
    page = browse("admin", locale="ru")

    page.goto("/admin/metrics/")
    page.get_by_role("link", name="Потери при распознавании речи").click()
    page.locator("[data-since]:has(i)").click()
    page.wait_for_url("**/vtt-dropout-rate/?since=*")

    assert page.locator("#value").inner_text().strip() == "1,5%"
    assert page.locator("[data-since]").count() == 24
    page.get_by_role("link", name="Изменить").click()
    page.get_by_role("button", name="Удалить").click()
    page.wait_for_url("**/admin/metrics/")
    assert not application.metrics.filter(slug="vtt-dropout-rate").exists()
