import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection

from errors.base.access.models import AuditEntry
from errors.registry import drafts
from errors.registry.content import etag_of
from errors.registry.live import live_codes, live_version
from errors.registry.merging import Unsettled
from errors.registry.publishing import publish
from errors.registry.taxonomy import Taxonomy
from tests.support.logs import add_log

CODE = "/api/v1/error-codes/ERR-702"


def test_a_patch_merges_texts_by_language_and_field_and_is_audited(editor, application):
    before = editor.get(CODE).json()

    after = editor.patch("/api/v1/error-codes/err-702", {"texts": {"ru": {"message": "Иначе"}}}).json()

    assert after["texts"] == before["texts"] | {"ru": before["texts"]["ru"] | {"message": "Иначе"}}
    assert after | {"texts": 0} == before | {"texts": 0, "state": "changed"}
    assert live_codes(application.pk)["ERR-702"].texts == before["texts"]
    assert AuditEntry.objects.get(action="code.change").after == {"ERR-702": {"texts.ru.message": "Иначе"}}


def test_put_takes_back_what_get_gave_and_creates_what_patch_cannot(editor):
    read = editor.get(CODE).json()

    assert editor.put(CODE, read).json() == read
    assert editor.put("/api/v1/error-codes/RN-NET-04", {}).status_code == 201
    assert editor.patch("/api/v1/error-codes/ERR-111", {}).status_code == 404


@pytest.mark.parametrize("given", [{"http_status": 500}, {"texts": {"ru": {"title": "А", "message": "Б"}}}])
def test_put_replaces_the_fields_that_it_names_and_keeps_the_mappings(editor, given):
    before = editor.get(CODE).json()

    after = editor.put(CODE, given).json()

    assert after == before | given | {"state": "changed"}
    assert after["exception_classes"] == ["asyncpg.exceptions.DataError"]


def test_an_endpoint_typed_with_the_prefix_is_stored_as_a_route(editor):
    saved = editor.patch(CODE, {"endpoints": ["/api/v1/fridge/add/", "/fridge/add"]}).json()

    assert saved["endpoints"] == ["/fridge/add"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"alow_retry": True}, "alow_retry"),
        ({"texts": {"ru": {"mesage": "x"}}}, "texts.ru.mesage"),
        ({"texts": {"ru": "x"}}, "texts.ru"),
        ({"texts": {"русский": {}}}, "texts"),
        ({"texts": {"ru": {"title": "a\x00"}}}, "texts.ru.title"),
        ({"texts": None}, "texts"),
        ({"http_status": 200}, "http_status"),
        ({"layer": 10**30}, "layer"),
        ({"replay_policy": "always"}, "replay_policy"),
        ({"endpoints": ["fridge"]}, "endpoints.0"),
        ({"exception_classes": "Error"}, "exception_classes"),
    ],
)
def test_a_bad_value_is_refused_by_name(editor, body, cause):
    response = editor.patch(CODE, body)

    assert (response.status_code, cause in response.json()["detail"]) == (400, True)


def test_a_stale_etag_changes_nothing(editor):
    seen = {"If-Match": editor.get(CODE)["ETag"]}
    assert editor.patch(CODE, {"owner": "first"}, headers=seen).status_code == 200

    assert editor.patch(CODE, {"owner": "second"}, headers=seen).status_code == 412
    assert editor.delete(CODE, headers=seen).status_code == 412
    assert editor.put("/api/v1/error-codes/ERR-111", {}, headers={"If-Match": "*"}).status_code == 412
    assert editor.get(CODE).json()["owner"] == "first"


def test_simultaneous_editors_lose_nothing_and_only_one_wins_a_code(transactional_db, actor):
    seen = etag_of(live_codes(actor.application.pk)["ERR-702"])
    barrier = threading.Barrier(4)

    def edit(number):
        try:
            barrier.wait()
            drafts.save_code(actor, f"40{number}", {"owner": "team"})
            return drafts.save_code(actor, "702", {"owner": str(number)}, terms=drafts.Terms(base=seen))[
                0
            ].owner
        except Unsettled:
            return None
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as threads:
        [winner] = filter(None, threads.map(edit, range(6, 10)))

    owners = [entry.owner for entry in drafts.draft_content(actor.application).codes.values() if entry.owner]
    assert owners == ["team"] * 4 + [winner]


def test_a_removal_can_be_discarded(editor):
    assert editor.delete(CODE).status_code == 204
    assert editor.get(CODE).status_code == 404

    assert editor.post(f"{CODE}/revert").json()["state"] == "published"


def test_a_later_migration_does_not_bring_the_starter_back(actor, application):
    drafts.remove_code(actor, "ERR-702")
    publish(actor)

    emit_post_migrate_signal(0, False, "default")

    assert live_version(application.pk) == "2.0.0"
    assert "ERR-702" not in drafts.draft_content(application).codes


def test_names_teams_and_layer_overrides_count_once_published(editor, application):
    names = {"domains": {"7": {"name": "Intake", "team": "fridge"}}, "layers": {"2": {"team": "dba"}}}
    editor.patch("/api/v1/registry/settings", names)
    editor.patch("/api/v1/error-codes/701", {"owner": "text"})
    assert Taxonomy.of(application).domain_name(7) == "Ingestion"

    editor.post("/api/v1/releases")

    taxonomy = Taxonomy.of(application)
    assert [taxonomy.layer(code) for code in ("ERR-702", "ERR-832", "RN-NET-04")] == [2, 3, None]
    assert [taxonomy.team(f"ERR-{n}") for n in (701, 702, 922, 401)] == ["text", "fridge", "dba", ""]
    assert (taxonomy.domain_name(7), taxonomy.layer_name(2)) == ("Intake", "Persistence")


def test_the_inbox_holds_a_logged_code_until_it_is_published(editor, application, other_application):
    for code in ("ERR-777", "ERR-777", "ERR-702", ""):
        add_log(application, error_code=code, http_status=502)
    add_log(other_application, error_code="ERR-555")

    def waiting():
        rows = editor.get("/api/v1/registry/inbox").json()["unpublished"]
        return [(row["code"], row["logs"], row["in_draft"]) for row in rows]

    assert waiting() == [("ERR-777", 2, False)]
    assert editor.post("/api/v1/error-codes/ERR-777/register").json()["http_status"] == 502
    assert waiting() == [("ERR-777", 2, True)]
    assert editor.post("/api/v1/releases").status_code == 201
    assert waiting() == []
    never_seen = editor.get("/api/v1/registry/inbox").json()["never_seen"]
    assert live_codes(application.pk).keys() - set(never_seen) == {"ERR-702", "ERR-777"}


def test_anything_can_be_dismissed_from_the_inbox_and_returned(editor, signed_in, application):
    odd = add_log(application, error_code="нет/кода\n?" + "я" * 2000).error_code

    def inbox():
        lists = editor.get("/api/v1/registry/inbox").json()
        return [row["code"] for row in lists["unpublished"]], lists["dismissed"]

    signed_in("editor").post("/admin/codes/-/inbox/dismiss/", query_params={"code": odd})
    assert inbox() == ([], [odd])
    assert editor.post("/api/v1/registry/inbox/dismiss", {"code": "ERR-778"}).status_code == 404
    editor.post("/api/v1/registry/inbox/undismiss", {"code": odd})
    assert inbox() == ([odd], [])


def test_reading_the_live_codes_again_costs_one_query(application, django_assert_num_queries):
    first = live_codes(application.pk)

    with django_assert_num_queries(1):
        assert live_codes(application.pk) is first
