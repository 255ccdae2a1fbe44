"""Several editors, through the API."""

import csv
import io
import json
import unicodedata
from importlib import import_module

import pytest
from django.apps import apps
from hypothesis import given
from hypothesis import strategies as st

from errors.base.access.actors import system_actor
from errors.registry.content import Area, Content, PublishedCode
from errors.registry.diffs import diff, flattened
from errors.registry.drafts import draft_content, remove_code, save_code, save_settings
from errors.registry.files.exporting import export
from errors.registry.merging import applied, propose_all
from errors.registry.models import Draft, Edit
from errors.registry.publishing import publish

CODE, RELEASES = "/api/v1/error-codes/ERR-702", "/api/v1/releases"


def message(text, language="ru"):
    return {"texts": {language: {"message": text}}}


def saved(application, code="ERR-702", language="ru"):
    return draft_content(application).codes[code].texts[language]["message"]


def send(client, data, query=""):
    return client.post(f"/api/v1/registry/import?{query}", data, content_type="application/octet-stream")


def changed(response):
    changes = response.json()["changes"]
    return {(each["subject"], d["field"]): d["after"] for each in changes for d in each["differences"]}


def translated(sheet, cells, encoding="utf-8", without=""):
    """`cells` are by code and heading."""
    rows = list(csv.DictReader(io.StringIO(sheet.removeprefix("\ufeff"), newline="")))
    written = io.StringIO()
    writer = csv.DictWriter(written, [name for name in rows[0] if name != without], extrasaction="ignore")
    writer.writeheader()
    writer.writerows(
        {name: cells.get((row["code"], name), cell) for name, cell in row.items()} for row in rows
    )
    return written.getvalue().encode(encoding, "replace")


@pytest.fixture
def olga(application):
    return system_actor(application, "olga")


WORDS = st.sampled_from(["a", "b", "c"])
TEXTS = st.dictionaries(
    st.sampled_from(["ru", "en"]), st.fixed_dictionaries({"title": WORDS | st.just(""), "message": WORDS})
)
ENTRIES = st.builds(PublishedCode, owner=WORDS | st.just(""), layer=st.sampled_from([None, 0]), texts=TEXTS)
CONTENTS = st.builds(
    Content,
    codes=st.dictionaries(WORDS, ENTRIES),
    domains=st.dictionaries(st.just("7"), st.builds(Area, team=WORDS)),
)


@given(CONTENTS, CONTENTS, CONTENTS)
def test_the_merge_keeps_each_sides_changes_and_asks_about_the_rest(base, current, wanted):
    proposals = propose_all(base=base, current=current, wanted=wanted)
    merged = flattened(applied(current, [each for each in proposals if not each.conflict]).parts())
    asked = {(each.subject, field.field) for each in proposals if each.conflict for field in each.fields}

    for side in (current, wanted):
        for change in diff(base, side):
            for each in change.fields:
                is_default = change.kind == "added" and each.after == flattened(PublishedCode()).get(
                    each.field
                )
                is_kept = merged.get(f"{change.subject}.{each.field}") == each.after
                both_removed = each.after is None and (change.subject, "ui_component") in asked
                assert (
                    is_kept
                    or is_default
                    or both_removed
                    or (side is wanted and (change.subject, each.field) in asked)
                )
    assert applied(base, propose_all(base=base, current=base, wanted=wanted)) == wanted
    assert propose_all(base=base, current=current, wanted=base) == []


def test_edits_from_one_base_merge_and_a_conflict_shows_both_values(editor, olga, application):
    base = editor.get(CODE)["ETag"]
    whole = editor.get(CODE).json()
    save_code(olga, "702", message("Ольгино"))
    whole["texts"]["en"]["message"] = "Mine"

    assert editor.put(f"{CODE}?base={base}", whole).status_code == 200
    assert (saved(application), saved(application, language="en")) == ("Ольгино", "Mine")
    refused = editor.patch(f"{CODE}?base={base}", message("Моё") | {"owner": "me"})
    [conflict] = refused.json()["conflicts"]
    assert (refused.status_code, editor.get(CODE).json()["owner"]) == (409, "")
    assert (conflict["before"], conflict["after"], conflict["authors"]) == ("Ольгино", "Моё", ["olga"])

    save_code(olga, "702", message("Ещё новее"))
    again = editor.patch(f"{CODE}?base={base}&take={conflict['id']}", message("Моё"))
    [conflict] = again.json()["conflicts"]
    assert editor.patch(f"{CODE}?base={base}&take={conflict['id']}", message("Моё")).status_code == 200
    assert saved(application) == "Моё"


def test_a_removal_and_an_edit_conflict_in_either_order(editor, olga, application):
    base = editor.get(CODE)["ETag"]
    save_code(olga, "702", message("Ольгино"))
    assert editor.delete(f"{CODE}?base={base}").status_code == 409

    remove_code(olga, "702")
    assert editor.patch(f"{CODE}?base={base}", message("Моё")).status_code == 409
    assert editor.patch(f"{CODE}?base={base}&take=ERR-702", message("Моё")).status_code == 200
    assert saved(application) == "Моё"


def test_with_a_base_that_is_not_known_every_difference_is_asked_about(editor):
    assert editor.patch(f"{CODE}?base=nonsense", message("Моё")).status_code == 409


def test_settings_merge_too(editor, olga):
    address = "/api/v1/registry/settings"
    base = editor.get(address)["ETag"]
    save_settings(olga, {"domains": {"7": {"team": "fridge"}}})

    merged = editor.patch(f"{address}?base={base}", {"domains": {"7": {"name": "Intake", "team": ""}}}).json()

    assert merged["domains"] == {"7": {"name": "Intake", "team": "fridge"}}


def test_a_correction_outlives_the_rollback_of_its_code_and_is_flagged(actor, olga, editor, directory):
    save_code(actor, "707", message("Неверно"), replace=True)
    publish(actor)
    preview = editor.get(f"{RELEASES}/1.0.0/rollback")
    save_code(olga, "707", message("Верно"))

    assert (
        editor.post(RELEASES, {"restore": "1.0.0"}, headers={"If-Match": preview["ETag"]}).status_code == 201
    )

    plan = editor.get(f"{RELEASES}/next").json()
    assert ("ERR-707" in directory()["errors"], saved(actor.application, "ERR-707")) == (False, "Верно")
    assert [(each["subject"], each["authors"]) for each in plan["proposals"]] == [("ERR-707", ["olga"])]
    assert "rolled_back" in [each["check"] for each in plan["findings"]]
    assert (
        editor.post(RELEASES, {"restore": "1.1.0"}, headers={"If-Match": preview["ETag"]}).status_code == 412
    )


def test_an_edit_can_be_given_up_in_a_rollback(actor, olga, editor):
    save_code(actor, "702", message("Неверно"))
    publish(actor)
    save_code(olga, "702", message("Верно"))
    [conflict] = editor.get(f"{RELEASES}/1.0.0/rollback").json()["conflicts"]

    editor.post(RELEASES, {"restore": "1.0.0", "take": [conflict["id"]]})

    assert editor.get(f"{RELEASES}/next").json()["changes"] == []


@pytest.mark.parametrize("kind", ["csv", "json"])
def test_an_old_export_brings_only_what_was_edited_in_it(actor, olga, editor, kind):
    file = export(actor, kind).body
    save_code(actor, "702", message("Срочно") | {"replay_policy": "never"})
    remove_code(actor, "704")
    publish(actor)
    save_code(olga, "703", message("Черновик"))
    if kind == "csv":
        data = translated(file, {("ERR-702", "message_en"): "Better"})
    else:
        document = json.loads(file)
        document["codes"]["ERR-702"]["texts"]["en"]["message"] = "Better"
        data = json.dumps(document).encode()

    assert changed(send(editor, data)) == {("ERR-702", "texts.en.message"): "Better"}


def test_a_file_and_the_draft_that_changed_one_cell_conflict(actor, olga, editor, application):
    cells = {
        ("ERR-702", "message_ru"): "Из файла",
        ("ERR-703", "message_ru"): "Тоже",
        ("ERR-701", "owner"): "x",
    }
    data = translated(export(actor, "csv").body, cells)
    save_code(olga, "702", message("Ольгино"))

    refused = send(editor, data)

    assert [(each["before"], each["after"]) for each in refused.json()["conflicts"]] == [
        ("Ольгино", "Из файла")
    ]
    assert saved(application, "ERR-703") != "Тоже"
    assert changed(send(editor, data, "take=*&leave=ERR-701")).keys() == {
        ("ERR-702", "texts.ru.message"),
        ("ERR-703", "texts.ru.message"),
    }


def test_a_file_with_no_base_undoes_no_hotfix_removal_or_colleagues_draft(actor, olga, editor, application):
    cells = {("ERR-701", "message_en"): "Better", ("ERR-703", "message_ru"): "Из файла"}
    data = translated(export(actor, "csv").body, cells, without="base")
    editor.patch(CODE, message("Срочно") | {"replay_policy": "never"})
    editor.delete("/api/v1/error-codes/ERR-704")
    publish(actor)
    save_code(olga, "703", message("Черновик"))

    assert {(each["subject"], each["field"]) for each in send(editor, data).json()["conflicts"]} == {
        ("ERR-702", "texts.ru.message"),
        ("ERR-702", "replay_policy"),
        ("ERR-703", "texts.ru.message"),
        ("ERR-704", ""),
    }
    assert changed(send(editor, data, "preview=true"))["ERR-702", "replay_policy"] != "never"
    answered = send(editor, data, "leave=702,err-703, ERR-704")
    assert changed(answered) == {("ERR-701", "texts.en.message"): "Better"}
    assert "brings back earlier values in: ERR-702, ERR-704" in answered.json()["notes"][0]


def test_a_program_may_go_back_on_its_own_imports_but_not_on_a_hotfix(actor, editor, application):
    def load(text, query=""):
        return send(editor, f"code,message_ru\n702,{text}".encode(), query).status_code

    assert [load("Один"), load("Два"), load("Один", "ask=true"), load("Один")] == [200, 200, 409, 200]
    publish(actor)
    editor.post(RELEASES, {"restore": "1.0.0"})
    assert load("Один") == 200
    save_code(actor, "702", message("Срочно"))
    publish(actor)
    assert [load("Один"), load("Два"), load("Три")] == [409, 409, 200]


@pytest.mark.parametrize(("method", "address"), [("delete", CODE), ("post", f"{CODE}/revert")])
def test_a_colleagues_unpublished_value_is_not_undone_unseen(editor, olga, application, method, address):
    undo = getattr(editor, method)
    save_code(olga, "702", message("Ольгино"))

    [conflict] = undo(address).json()["conflicts"]
    assert (conflict["authors"], saved(application)) == (["olga"], "Ольгино")
    assert undo(address, headers={"If-Match": editor.get(CODE)["ETag"]}).status_code < 300

    save_code(olga, "702", message("Ольгино"), replace=True)
    assert undo(f"{address}?take=*").status_code < 300
    assert editor.put(CODE, message("Моё")).status_code < 300
    assert undo(address).status_code < 300


def test_replacing_ignores_the_base(actor, editor, application):
    before, data = draft_content(application), export(actor, "json").body.encode()
    save_code(actor, "702", message("Иначе"))

    send(editor, data, "replace=true")

    assert draft_content(application) == before


@pytest.mark.parametrize("without", ["", "base"])
@pytest.mark.parametrize(
    ("saved_as", "read_as"), [("cp1251", "windows-1251"), ("cp1252", "windows-1252"), ("cp1251", "utf-8")]
)
def test_what_an_encoding_lost_from_an_untouched_cell_is_no_edit(actor, editor, saved_as, read_as, without):
    save_code(actor, "702", message("Лимит — 500 ₽ 🙂, café"))
    data = translated(export(actor, "csv").body, {("ERR-703", "message_en"): "Better?"}, saved_as, without)
    data = data.decode(saved_as).encode() if read_as == "utf-8" else data

    assert changed(send(editor, data, f"encoding={read_as}")) == {("ERR-703", "texts.en.message"): "Better?"}


@pytest.mark.parametrize(
    ("cell", "status", "result"),
    [
        ("500 ? ??, cafe", 200, "500 ₽ 🙂, café"),
        ("Не больше 500 ?", 409, "500 ₽ 🙂, café"),
        ("500 руб.", 200, "500 руб."),
    ],
)
def test_a_cell_that_was_both_edited_and_damaged_is_asked_about(actor, editor, cell, status, result):
    save_code(actor, "702", message("500 ₽ 🙂, café"))
    data = translated(export(actor, "csv").body, {("ERR-702", "message_ru"): cell}, "cp1251")

    assert send(editor, data, "encoding=windows-1251").status_code == status
    assert saved(actor.application) == result


def test_decomposed_letters_are_no_edit_and_a_typed_question_mark_is_one(actor, editor):
    save_code(actor, "702", message("Удалить файлы"))
    sheet = unicodedata.normalize("NFD", export(actor, "csv").body)

    data = translated(sheet, {("ERR-702", "message_ru"): "Удалить файл?"})

    assert changed(send(editor, data)) == {("ERR-702", "texts.ru.message"): "Удалить файл?"}


def test_a_part_of_the_draft_can_be_published(actor, olga, editor, directory):
    save_code(actor, "702", message("Готово"))
    save_code(olga, "702", message("Not yet", "en"))
    save_code(olga, "706", {}, replace=True)
    proposals = editor.get(f"{RELEASES}/next").json()["proposals"]
    ready = [each["id"] for each in proposals if each["authors"] == ["tester"]]

    assert editor.post(RELEASES).status_code == 422
    assert editor.post(RELEASES, {"only": ready}).json()["version"] == "1.0.1"
    assert directory()["errors"]["ERR-702"]["message"] == "Готово"
    assert directory(lang="en")["errors"]["ERR-702"]["message"] != "Not yet"
    assert [each["authors"] for each in editor.get(f"{RELEASES}/next").json()["proposals"]] == [["olga"]] * 2
    assert editor.post(RELEASES, {"only": ready}).status_code == 412
    assert editor.post(RELEASES, {"leave": ["706"]}).json()["version"] == "1.0.2"


def test_the_history_says_who_changed_what_and_restores_a_value_or_a_code(actor, olga, editor, application):
    save_code(olga, "702", message("Ольгино"))
    save_code(actor, "702", message("Другое") | {"owner": "team"})
    remove_code(actor, "703")

    newest, oldest = editor.get("/api/v1/registry/history?subject=ERR-702").json()["results"]
    [removal] = editor.get("/api/v1/registry/history?subject=ERR-703").json()["results"]

    assert (newest["made_by"], oldest["made_by"], removal["kind"]) == ("tester", "olga", "removed")
    restore = f"/api/v1/registry/history/{newest['id']}/restore"
    assert editor.post(restore, {"field": "runbook"}).status_code == 400
    assert editor.post(restore, {"field": "texts.ru.message"}).status_code == 409
    assert editor.post(f"{restore}?take=*", {"field": "texts.ru.message"}).status_code == 204
    assert (saved(application), editor.get(CODE).json()["owner"]) == ("Ольгино", "team")
    editor.post(f"/api/v1/registry/history/{removal['id']}/restore?take=*")
    assert editor.get("/api/v1/error-codes/ERR-703").json()["state"] == "published"


def test_an_upgrade_finds_the_authors_of_unpublished_edits_in_the_audit_log(actor, olga, editor):
    save_code(actor, "702", {"owner": "team"})
    publish(actor)
    save_code(olga, "702", message("Ольгино"))
    Edit.objects.all().delete()
    Draft.objects.update(authors={})

    import_module("errors.registry.migrations.0003_history_so_far").fill(apps, None)

    edits = editor.get("/api/v1/registry/history?subject=ERR-702").json()["results"]
    assert [each["made_by"] for each in edits] == ["olga", "tester", "system"]
    assert [each["authors"] for each in editor.get(f"{RELEASES}/next").json()["proposals"]] == [["olga"]]
