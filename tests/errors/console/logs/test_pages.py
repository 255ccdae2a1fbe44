import base64
import html
import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from errors.base.access.models import AuditEntry
from errors.base.core.mentions import Mentions
from errors.console.logs.models import SavedView
from errors.console.logs.saved_views import erase_views
from replay.models import Job
from tests.support.logs import add_log, add_logs, record

LIST = "/admin/logs/"
MARKUP = "<script>alert(1)</script>"


def listed(page):
    return [log.id for log in page.context["rows"]]


def link(page, text):
    return html.unescape(re.search(rf'href="([^"]+)"[^>]*>(?:(?!</a>).)*{text}', page.text)[1])


def test_an_empty_installation_says_how_to_begin(signed_in):
    assert "No logs yet" in signed_in("engineer").get(LIST).text


def test_the_list_opens_on_the_last_day_unless_that_is_empty(application, signed_in):
    client = signed_in()
    old = add_log(application, timestamp=timezone.now() - timedelta(days=3))
    assert listed(client.get(LIST)) == [old.id]

    new = add_log(application)
    page = client.get(LIST)

    assert listed(page) == [new.id]
    assert listed(client.get(link(page, "All time"))) == [new.id, old.id]
    assert listed(client.get(link(page, "1 received today, dated earlier"))) == [old.id]


def test_a_facet_narrows_the_list_and_its_chip_undoes_that(application, signed_in):
    client = signed_in()
    usual, other = add_logs(application, [record(), record(service_name="pay & go")])

    narrowed = client.get(link(client.get(LIST), "pay &amp; go</span><small>1"))

    assert listed(narrowed) == [other.id]
    assert listed(client.get(link(narrowed, "Service</span> pay"))) == [other.id, usual.id]


def test_a_mistake_is_pointed_at_and_the_search_is_kept(signed_in):
    page = signed_in().get(LIST, {"q": "timeout servise:pay"})

    assert page.status_code == 400
    assert "timeout <mark>servise:pay</mark>" in page.text
    assert 'value="timeout servise:pay"' in page.text


def test_an_unfinished_search_never_says_that_nothing_matches(application, signed_in, settings):
    add_logs(application, [record() for _ in range(400)])
    assert "No log matches" in signed_in().get(LIST, {"q": "*7zz*"}).text
    settings.SEARCH_BUDGET_MS = 0

    page = signed_in().get(LIST, {"q": "*7zz*"})

    assert "Keep searching" in page.text
    assert "No log matches" not in page.text


@pytest.mark.parametrize(
    ("query", "queries"), [("", 16), ("error_code=702", 20), ("user_id=usr_1", 13), ("q=argument", 17)]
)
def test_the_list_takes_a_fixed_number_of_queries(application, signed_in, query, queries):
    client, counts = signed_in(), []
    for logs in (2, 40):
        add_logs(application, [record(service_name=f"service-{n}") for n in range(logs)])
        client.get(f"{LIST}?{query}")
        with CaptureQueriesContext(connection) as captured:
            client.get(f"{LIST}?{query}")
        counts.append(len(captured))

    assert counts == [queries, queries]


def test_the_log_page_shows_the_phone_the_payload_and_the_trace(application, signed_in):
    payload = b'{"price":1.10,"name":"\\u0413\\u0420\\u0415\\u0427\\u041a\\u0410"}'
    log = add_log(application, raw_payload=payload, stack_trace="Traceback: save()", tenant="north")

    page = signed_in("engineer").get(f"{LIST}{log.id}/")

    assert html.escape(page.context["code"].texts["ru"]["message"]) in page.text
    for shown in (": 1.10", "ГРЕЧКА", "Traceback: save()", "north"):
        assert shown in page.text


def test_forms_are_shown_by_field_and_files_by_name(application, signed_in):
    form = add_log(application, content_type="application/x-www-form-urlencoded", raw_payload="a=%D0%AF+1")
    body = (
        b'--b\r\nContent-Disposition: form-data; name="photo"; filename="a.jpg"\r\n\r\n\xff\xd8\xff\r\n--b--'
    )
    upload = add_log(
        application,
        content_type="multipart/form-data; boundary=b",
        raw_payload=None,
        raw_payload_base64=base64.b64encode(body).decode(),
    )

    assert "<dt>a</dt><dd>Я 1</dd>" in signed_in().get(f"{LIST}{form.id}/").text
    assert re.search("<dt>photo</dt><dd>.*a.jpg", signed_in().get(f"{LIST}{upload.id}/").text)


def test_markup_stays_text_and_a_payload_downloads_without_rendering(application, signed_in):
    texts = ("message", "stack_trace", "service_name", "error_code", "user_id", "endpoint", "environment")
    fields = dict.fromkeys((*texts, "timestamp", "correlation_id", "other"), MARKUP)
    log = add_log(application, **fields, headers={MARKUP: MARKUP}, raw_payload={MARKUP: MARKUP})
    client = signed_in()

    for page in (client.get(LIST), client.get(LIST, {"q": MARKUP}), client.get(f"{LIST}{log.id}/")):
        assert "&lt;script&gt;" in page.text
        assert MARKUP not in page.text
    download = client.get(f"{LIST}{log.id}/payload/")
    assert download.content == log.payload
    assert download["Content-Type"] == "application/octet-stream"
    assert download["Content-Disposition"].startswith("attachment")


def test_huge_texts_are_cut_on_pages(application, signed_in):
    huge = "word " * 200_000
    log = add_log(application, message=huge, stack_trace=f"{huge}LastLine", raw_payload={"text": huge})

    page = signed_in().get(f"{LIST}{log.id}/")

    assert len(page.content) < 500_000
    assert "Only the beginning is shown" in page.text
    assert "LastLine" in page.text
    assert len(signed_in().get(LIST).content) < 150_000


def test_revealing_takes_a_post_by_an_admin(application, signed_in):
    log = add_log(application, raw_payload={"password": "hunter2-secret"})
    address = f"{LIST}{log.id}/"
    assert "hunter2" not in signed_in().get(address).text
    assert f"{address}reveal/" not in signed_in("operator").get(address).text
    assert signed_in().get(f"{address}reveal/")["Location"] == address

    assert "hunter2-secret" in signed_in().post(f"{address}reveal/").text
    assert b"hunter2-secret" in signed_in().post(f"{address}reveal/", {"download": ""}).content
    assert AuditEntry.objects.filter(action="log.reveal").count() == 2


def test_saving_under_a_taken_name_asks_before_it_replaces(signed_in):
    signed_in("operator").post(f"{LIST}views/add/", {"name": "Payments", "filter": "q=pay"})
    client, typed = signed_in("engineer"), {"name": "Payments", "filter": "q=card"}

    page = client.post(f"{LIST}views/add/", typed)

    assert "A view with this name exists" in page.context["form"].errors["name"][0]
    assert all(f'value="{value}"' in page.text for value in typed.values())
    assert SavedView.objects.get().parameters == {"q": "pay"}

    assert client.post(f"{LIST}views/add/", typed | {"replace": "on"}).url == f"{LIST}?q=card"
    assert SavedView.objects.get().parameters == {"q": "card"}
    assert AuditEntry.objects.latest("id").before == {"q": "pay"}


def test_erasing_a_user_deletes_the_views_that_name_them(application, signed_in):
    for name, query in {"one": "user_id=usr_1", "two": "q=user:usr_1", "kept": "q=usr_12"}.items():
        signed_in("engineer").post(f"{LIST}views/add/", {"name": name, "filter": query})
    assert SavedView.objects.count() == 3

    erase_views(application, Mentions("usr_1"))

    assert [view.name for view in SavedView.objects.all()] == ["kept"]


def test_the_replay_buttons_preview_the_ticked_rows_or_the_whole_filter(application, signed_in):
    ticked, *_ = add_logs(application, [record(service_name=name) for name in ("pay", "pay", "food")])
    client = signed_in("operator")
    page = client.get(LIST, {"service_name": "pay", "since": "1h"})
    address = re.search(r'id="replay-selected" method="post" action="([^"]+)"', page.text)[1]
    assert "replay-selected" not in signed_in("engineer").get(LIST).text

    client.post(address, {"log_ids": ticked.id})
    client.post(address, {"filter": page.context["pinned_query"]})

    assert [job.logs for job in Job.objects.order_by("id")] == [1, 2]


@pytest.mark.parametrize(
    ("fields", "instead"),
    [
        ({"http_status": 201, "applied": "yes"}, "The service answered 201"),
        ({"applied": "yes"}, "already answered with success"),
        ({"http_status": 500, "replay_id": "r1"}, "A replay made this request"),
        ({"method": "TASK", "endpoint": "shop.charge"}, "failed in the background"),
    ],
)
def test_no_dialog_is_shown_where_the_user_saw_none(application, signed_in, fields, instead):
    page = signed_in().get(f"{LIST}{add_log(application, **fields).id}/")

    assert instead in page.text
    assert html.escape(page.context["code"].texts["ru"]["message"]) not in page.text
