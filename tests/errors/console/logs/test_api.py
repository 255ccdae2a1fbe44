import base64
from datetime import timedelta

import pytest
from django.utils import timezone

from errors.base.access.models import AuditEntry
from errors.logs.models import ErrorLog
from tests.support.logs import add_log, add_logs, record

LOGS = "/api/v1/error-logs"
EXACT = '{"price": 1.10,  "id": 9007199254740993, "nul": "\\u0000", "name": "ГРЕЧКА"}'.encode()


def ids(answer):
    assert answer.status_code == 200, answer.content
    return [row["id"] for row in answer.json()["results"]]


def test_a_row_has_the_records_own_names_and_no_payload(application, api):
    log = add_log(application, correlation_id="c-1", timestamp="2026-03-04T09:15:02.118Z", user_id="usr_204")

    [row] = api("engineer").get(LOGS).json()["results"]

    assert (row["id"], row["timestamp"], row["correlation_id"]) == (log.id, "2026-03-04T09:15:02.118Z", "c-1")
    assert row["request_context"]["user_id"] == "usr_204"
    assert (row["replay_state"], row["stack_trace"]) == ("unrecovered", None)
    assert "raw_payload" not in row


def test_following_next_gives_each_log_once_while_others_arrive(application, api):
    moment, client = timezone.now() - timedelta(hours=1), api()
    logs = add_logs(application, [record(timestamp=moment - timedelta(seconds=n // 4)) for n in range(11)])

    seen, address = [], f"{LOGS}?limit=3"
    while address:
        answer = client.get(address)
        seen, address = seen + ids(answer), answer.json()["next"]
        add_log(application)

    assert seen == [log.id for log in sorted(logs, key=lambda log: (log.timestamp, log.id), reverse=True)]


@pytest.mark.parametrize("path", ["", "/facets", "/histogram", "/export"])
def test_a_filter_that_cannot_be_used_is_refused_and_never_ignored(api, path):
    client = api()
    for query, cause in {
        "servise=x": "servise",
        "error_code=": "error_code",
        "user_id=%20": "user_id",
        "error_code=702,": "error_code",
        "since=yesterday": "since",
        "since=1h&until=2h": "ends before",
        "http_status=5xx": "http_status",
        "group=99999999999999999999": "group",
        "replay_state=lost": "unrecovered",
        "user_id=a&user_id=b": "more than once",
        "q=%22open": "not closed",
        "limit=1001": "limit",
        "cursor=1": "cursor",
    }.items():
        answer = client.get(f"{LOGS}{path}?{query}")
        assert answer.status_code == 400, query
        assert cause in answer.json()["detail"]


@pytest.mark.parametrize("path", ["", "/facets", "/histogram"])
def test_extreme_values_find_nothing_without_crashing(application, api, path):
    add_log(application, route="create_order")
    client = api()
    for query in (
        {"endpoint": "/".join(f"я{n}(" for n in range(9000))},
        {"since": "0001-01-01T00:00:00Z", "until": "0001-01-02T00:00:00Z"},
        {"since": "9999-12-31T23:59:59Z"},
        {"q": "9" * 300, "since": "99999d"},
        {"q": "service:" + "*a" * 200 + "([\\"},
        {"q": "endpoint:" + "*x" * 900},
        {"endpoint": "?", "user_id": "я" * 5000},
    ):
        answer = client.get(LOGS + path, query).json()
        assert answer.get("results") == [] or answer.get("total") == 0, (query, answer)


def test_one_log_keeps_its_payloads_spelling_and_unknown_fields(application, api):
    log = add_log(application, raw_payload=EXACT, tenant={"n": 1}, id="theirs", odd=float("nan"))

    answer = api("engineer").get(f"{LOGS}/{log.id}")

    assert EXACT in answer.content
    found = answer.json()
    assert (found["id"], found["tenant"], found["shadowed_fields"]) == (log.id, {"n": 1}, {"id": "theirs"})
    assert found["odd"] == "NaN"
    assert found["replay"]["state"] == "unrecovered"


def test_binary_comes_as_base64_and_a_missing_payload_says_why(application, api):
    encoded = base64.b64encode(b"\xff\xd8\xff\x00").decode()
    photo = add_log(application, raw_payload=None, raw_payload_base64=encoded)
    bare = add_log(application, raw_payload=None)

    assert api().get(f"{LOGS}/{photo.id}").json()["raw_payload_base64"] == encoded
    found = api().get(f"{LOGS}/{bare.id}").json()
    assert (found["raw_payload"], found["replay"]["state"]) == (None, "not_replayable")
    assert "not captured" in found["replay"]["cannot_be_sent"]


def test_another_applications_logs_are_out_of_reach(application, other_application, api):
    log = add_log(application, raw_payload={"password": "hunter2-secret"})
    outsider = api(application=other_application)

    assert ids(outsider.get(LOGS)) == ids(outsider.get(LOGS, {"q": str(log.id)})) == []
    assert outsider.get(f"{LOGS}/facets").json()["total"] == 0
    assert outsider.get(f"{LOGS}/{log.id}").status_code == 404
    assert outsider.post(f"{LOGS}/{log.id}/reveal", {}).status_code == 404


def test_only_an_admin_reveals_and_it_is_audited(application, api):
    log = add_log(application, raw_payload={"password": "hunter2-secret"})
    assert b"hunter2" not in api().get(f"{LOGS}/{log.id}").content
    assert api("operator").post(f"{LOGS}/{log.id}/reveal", {}).status_code == 403

    answer = api().post(f"{LOGS}/{log.id}/reveal", {"reason": "ticket 12"})

    assert answer.json()["raw_payload"] == {"password": "hunter2-secret"}
    [entry] = AuditEntry.objects.filter(action="log.reveal")
    assert (entry.subject, entry.reason) == (f"log {log.id}", "ticket 12")


def test_a_log_without_an_original_has_nothing_to_reveal(application, api):
    log = add_log(application, endpoint="/api/v1/auth/login", raw_payload={"password": "hunter2-secret"})

    answer = api().post(f"{LOGS}/{log.id}/reveal", {})

    assert (answer.status_code, "No original" in answer.json()["detail"]) == (409, True)


def test_a_search_out_of_time_says_so_and_next_finishes_it(application, api, settings):
    now, client = timezone.now(), api()
    add_logs(
        application, [record(timestamp=now - timedelta(seconds=n), message=f"n{n}x") for n in range(400)]
    )
    settings.SEARCH_BUDGET_MS = 0

    answer = client.get(LOGS, {"q": "*399x"}).json()

    assert (answer["results"], answer["incomplete"]) == ([], True)
    assert answer["searched_back_to"]
    while not answer["results"]:
        answer = client.get(answer["next"]).json()
    assert answer["results"][0]["id"] == ErrorLog.objects.get(message="n399x").id


def test_facets_and_the_histogram_count_the_same_logs(application, api):
    add_logs(application, [record(), record(), record(error_code="ERR-924", service_name="pay")])

    facets = api().get(f"{LOGS}/facets", {"since": "1h"}).json()
    bars = api().get(f"{LOGS}/histogram", {"since": "1h"}).json()["bars"]

    assert (facets["total"], facets["estimate"]) == (3, False)
    assert facets["facets"]["domain"] == [{"value": "7", "count": 2}, {"value": "9", "count": 1}]
    assert sum(bar["count"] for bar in bars) == 3
    assert sum(bar["by_domain"].get("9", 0) for bar in bars) == 1


def test_a_view_is_saved_replaced_and_deleted(api, other_application):
    client, views = api("engineer"), "/api/v1/saved-views"
    client.post(views, {"name": "Payments", "parameters": {"service_name": "pay"}})
    saved = client.post(views, {"name": "Payments", "parameters": {"since": "24h"}}).json()

    assert client.get(views).json()["results"] == [{**saved, "parameters": {"since": "24h"}}]
    assert client.post(views, {"name": "Bad", "parameters": {"colour": "red"}}).status_code == 400
    assert client.post(views, {"name": "Leak", "parameters": {"q": "password=hunter2-x"}}).status_code == 400
    assert api(application=other_application).delete(f"{views}/{saved['id']}").status_code == 404
    assert client.delete(f"{views}/{saved['id']}").status_code == 204
    assert client.get(views).json()["results"] == []


def test_a_colleagues_view_is_replaced_only_on_request(api):
    views, theirs, mine = "/api/v1/saved-views", {"service_name": "pay"}, {"since": "24h"}
    api("operator").post(views, {"name": "Payments", "parameters": theirs})
    client = api("engineer")

    assert client.post(views, {"name": "Payments", "parameters": theirs}).status_code == 201
    assert client.post(views, {"name": "Payments", "parameters": mine}).status_code == 409
    assert client.get(views).json()["results"][0]["parameters"] == theirs

    assert client.post(views, {"name": "Payments", "parameters": mine, "replace": True}).status_code == 201
    assert client.post(views, {"name": "Payments", "parameters": {}, "replace": False}).status_code == 409
    assert client.get(views).json()["results"][0]["parameters"] == mine
