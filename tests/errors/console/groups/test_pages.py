import html
import re
from datetime import UTC, datetime, timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from errors.console.groups.models import Triage
from errors.console.groups.tasks import follow_groups
from tests.support.logs import add_log, add_logs, record, traceback


def queries_for(client, address):
    with CaptureQueriesContext(connection) as queries:
        assert client.get(address).status_code == 200
    return len(queries)


def test_the_pages_make_as_many_queries_for_many_rows_as_for_one(application, signed_in):
    client = signed_in("engineer")
    addresses = ["/admin/groups/", f"/admin/groups/{add_log(application).group_id}/", "/admin/"]
    follow_groups()
    client.get("/admin/")
    few = [queries_for(client, address) for address in addresses]
    add_logs(application, [record(message="x" * n) for n in range(1, 60)])
    add_logs(application, [record(user_id=f"u{n}", release=f"r{n}") for n in range(30)])
    follow_groups()
    Triage.objects.update(assignee=client.session["_auth_user_id"])

    assert [queries_for(client, address) for address in addresses] == few


def test_logged_text_stays_text(application, signed_in):
    hostile = "<img src=x onerror=alert()>"
    fields = (
        "message",
        "exception_class",
        "service_name",
        "error_code",
        "release",
        "user_id",
        "correlation_id",
    )
    log = add_log(application, **dict.fromkeys(fields, hostile))
    follow_groups()
    client = signed_in()
    client.post(f"/admin/groups/{log.group_id}/notes/", {"text": hostile})

    for address in (
        "/admin/",
        "/admin/groups/",
        f"/admin/groups/{log.group_id}/",
        f"/admin/timeline/?user_id={hostile}",
    ):
        page = client.get(address).text
        assert "&lt;img" in page
        assert "<img src=x" not in page


def test_an_old_group_still_shows_its_latest_logs_and_a_chart_that_holds_them(application, signed_in):
    log = add_log(application, timestamp=timezone.now() - timedelta(days=20))

    context = signed_in().get(f"/admin/groups/{log.group_id}/").context

    assert context["details"].latest_logs == [log]
    assert sum(context["chart"].series[0].values) == 1


def test_each_bar_of_a_group_leads_to_its_logs(application, signed_in):
    fields = {
        "release": "2.0+a&b",
        "environment": "прод",
        "user_id": "a,b",
        "endpoint": "/api/v1/items/7?x=1",
    }
    log = add_log(application, timestamp=timezone.now() - timedelta(days=3), **fields)
    follow_groups()
    client = signed_in("engineer")

    links = re.findall(
        r'class="er-link er-cut" href="([^"]*)"', client.get(f"/admin/groups/{log.group_id}/").text
    )

    assert [f"/admin/logs/{log.pk}/" in client.get(html.unescape(link)).text for link in links] == [True] * 4


def test_a_typed_mute_time_is_in_the_viewers_zone(application, signed_in):
    client = signed_in("engineer")
    client.cookies["errata_zone"] = "Europe/Moscow"
    form = {"ids": add_log(application).group_id, "action": "mute", "until": "2090-01-01T12:00"}

    client.post("/admin/groups/change/", form)

    assert Triage.objects.get().muted_until == datetime(2090, 1, 1, 9, tzinfo=UTC)


def test_a_change_leads_back_only_to_our_own_pages(application, signed_in):
    client, form = signed_in(), {"ids": add_log(application).group_id, "action": "resolve"}

    targets = [
        client.post("/admin/groups/change/", form | {"back": back}).url
        for back in ("/admin/groups/?state=new", "//example.org/", "logout")
    ]

    assert targets == ["/admin/groups/?state=new", "/admin/groups/", "/admin/groups/"]


def test_a_bulk_action_with_nothing_ticked_says_so(signed_in):
    answer = signed_in().post("/admin/groups/change/", {"action": "resolve"})

    assert answer.status_code == 400
    assert "Tick at least one group first." in answer.text


def test_a_groups_page_shows_the_newest_trace_and_request(application, signed_in):
    trace = traceback("/srv/shop/cart.py <b>total</b>", "/v/site-packages/orm/query.py get")
    for order in ("first", "newest"):
        log = add_log(application, stack_trace=trace, raw_payload={"order": order})

    page = signed_in("engineer").get(f"/admin/groups/{log.group_id}/").text

    assert ("&quot;newest&quot;" in page, "&quot;first&quot;" in page) == (True, False)
    assert re.search(
        r"<summary>1 library frame.*?orm/query.py:7.*?</details>.*?aria-current", page, re.DOTALL
    )
    assert "<b>total</b>" not in page
