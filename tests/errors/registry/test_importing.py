import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from hypothesis import given, settings
from hypothesis import strategies as st

from errors.base.access.actors import system_actor
from errors.base.core.problems import Problem
from errors.registry.drafts import draft_content, save_code, save_settings
from errors.registry.files.exporting import export
from errors.registry.files.importing import import_file, preview_import
from errors.registry.files.upload import Source
from errors.registry.publishing import publish
from errors.registry.starters import STARTERS, starter_content

CLEAN = (
    "code,title_en,message_en,allow_retry,http_status\n"
    'ERR-702,Ёж,"One, two",false,422\nERR-703,,Three,true,\n'
)
SAVED = {
    "semicolons and a BOM": "\ufeffcode;title_en;message_en;allow_retry;http_status\r\n"
    "err-702;Ёж;One, two;нет;422\r\n703;;Three;ДА;\r\n",
    "title, section and empty rows": "sep=;\nКоды, январь;;;\n;;;\n\n"
    "Код;Заголовок (EN);Message EN;Allow retry;HTTP status\n"
    "Ingestion;;;;\n 702 ; Ёж ;One, two;FALSE;4,22E+02\n;;;;\n703.0;;Three;TRUE\n\n",
    "tabs and other columns": "\ten.message\tError code\tComment\thttp_status\tallow_retry\ten_title\t\r"
    "\tOne, two\tERR_702\task\t422\t0\tЁж\t\r\tThree\tERR 703\t\t\t1\t\t\r",
}
OWN_DIRECTORY = {
    "version": "v3.4",
    "synced_at": "2026-05-01T10:00:00.000Z",
    "errors": {
        "ERR-702": {"ui_component": "BottomSheet", "title": "Фото", "message": "Ещё", "allow_retry": True},
        "PAY_FAILED": {"ui_component": "Banner", "title": "", "message": "Нет", "allow_retry": False},
    },
}


def send(client, text, query="", **options):
    return client.post(f"/api/v1/registry/import?{query}", text.encode(), content_type="text/csv", **options)


def registry(*arguments):
    printed = StringIO()
    call_command("registry", *map(str, arguments), stdout=printed)
    return printed.getvalue()


def test_a_sheet_changes_only_its_filled_cells(editor):
    changes = send(editor, CLEAN).json()["changes"]

    assert {each["subject"]: {d["field"]: d["after"] for d in each["differences"]} for each in changes} == {
        "ERR-702": {
            "allow_retry": False,
            "http_status": 422,
            "texts.en.title": "Ёж",
            "texts.en.message": "One, two",
        },
        "ERR-703": {"allow_retry": True, "texts.en.message": "Three"},
    }


@pytest.mark.parametrize("form", SAVED)
def test_a_sheet_as_really_saved_gives_the_clean_result(actor, form):
    expected = preview_import(actor, Source(CLEAN.encode())).changes

    assert preview_import(actor, Source(SAVED[form].encode())).changes == expected


def test_another_encoding_is_named_not_guessed(actor):
    data = CLEAN.encode("cp1251")

    with pytest.raises(Problem, match="choose its encoding"):
        preview_import(actor, Source(data))
    assert (
        import_file(actor, Source(data, encoding="windows-1251"))
        .plan.content.codes["ERR-702"]
        .texts["en"]["title"]
        == "Ёж"
    )


def test_one_bad_row_stops_the_whole_file_and_each_is_named(editor, application):
    before = draft_content(application)
    rows = [
        "701,Fine,yes,400",
        "702,A,maybe,400",
        "703,B,no,200",
        "701,C,no,400",
        ",D,no,400",
        "704,E,no,400,x",
    ]

    response = send(editor, "\n".join(["Title", "code,message_ru,allow_retry,http_status", *rows]))

    problems = {each["place"]: each["reason"] for each in response.json()["errors"]}
    causes = {
        "row 4": "maybe",
        "row 5": "http_status",
        "row 6": "twice",
        "row 7": "missing",
        "row 8": "more cells",
    }
    assert (response.status_code, list(problems)) == (422, list(causes))
    assert all(cause in problems[place] for place, cause in causes.items())
    assert draft_content(application) == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "No header"),
        ("code,message_ru\n", "no codes"),
        ("code,title_en,mesage_en\n702,a,b", "misspelt"),
        ("code,title,title_ru\n702,a,b", "twice"),
        ('code,message_ru\n702,"open\n703,b', "row 2"),
        ("code,message_ru\n702,a\x00", "Null"),
        ('{"codes": {"702": {}, "702": {}}}', "twice"),
        ('{"codes": {"702": {"\\ud800": 1}}}', "Unknown name"),
        ('{"codes": {"702": {"texts": {"ru": {"title": "\\ud800"}}}}}', "Surrogate"),
        ('{"codes": {"702": null}, "domain": {}}', "domain"),
        ('{"errors": {"702": {}}, "version": "latest"}', "version"),
        ('{"codes": ' + "[" * 5000, "nested"),
        ('{"codes": {"702": {"layer": 1' + "0" * 5000 + "}}}", "not valid JSON"),
        (json.dumps({"codes": {f"C{n}": {} for n in range(1990)}}), "at most 2000"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_an_unusable_file_gets_its_cause(editor, text, cause):
    response = send(editor, text)

    assert response.status_code in (400, 413, 422)
    assert cause in response.json()["detail"]


def test_a_preview_saves_nothing_and_guards_the_import(editor, actor):
    preview = send(editor, CLEAN, "preview=true")
    assert editor.get("/api/v1/releases/next").json()["changes"] == []
    save_code(actor, "702", {"http_status": 409})

    assert send(editor, CLEAN, headers={"If-Match": preview["ETag"]}).status_code == 412
    preview = send(editor, CLEAN, "preview=true")
    save_code(actor, "704", {"owner": "unrelated"})
    assert send(editor, CLEAN, headers={"If-Match": preview["ETag"]}).status_code == 200


@pytest.mark.parametrize(
    "heading",
    ["Comment on title", "Old title", "title_old", "Message length", "Комментарий к заголовку", "Note"],
)
def test_a_column_of_someones_own_is_ignored(editor, heading):
    answer = send(editor, f"code,English title,{heading}\n702,Oops,too long").json()

    assert answer["notes"] == [f"“{heading}” is ignored."]
    assert [each["field"] for each in answer["changes"][0]["differences"]] == ["texts.en.title"]


def test_the_command_line_shows_a_conflict_and_takes_an_answer(actor, tmp_path):
    file = tmp_path / "registry.json"
    file.write_text(registry("export").replace("Нет доступа", "Закрыто"))
    save_code(actor, "403", {"texts": {"ru": {"title": "Нельзя"}}})

    assert "draft: 'Нельзя'\n  file: 'Закрыто'" in registry("import", file, "--dry-run")
    for action in ("check", "import"):
        with pytest.raises(Problem, match="conflicts with the draft"):
            registry(action, file)
    assert "unpublished work of tester in ERR-403" in registry("check", file, "--replace")
    assert "'Нельзя' -> 'Закрыто'" in registry("import", file, "--take", "ERR-401,403")


def test_a_hand_made_directory_moves_in_and_its_version_keeps_rising(editor, directory):
    send(editor, json.dumps(OWN_DIRECTORY | {"version": 900, "errors": {"702": {}}}))
    notes = send(editor, json.dumps(OWN_DIRECTORY), "replace=true").json()["notes"]

    assert "These become known UI components: BottomSheet." in notes
    assert editor.post("/api/v1/releases", {"version": "3.4.0"}).status_code == 409
    assert editor.post("/api/v1/releases").json()["version"] == "4.0.0"
    assert directory()["errors"] == directory(lang="en")["errors"] == OWN_DIRECTORY["errors"]
    assert editor.get("/api/v1/error-codes/702").json()["rolls_back"] is False


@pytest.mark.parametrize("kind", ["json", "csv"])
def test_an_export_imports_into_another_application_unchanged(actor, other_application, kind):
    other = system_actor(other_application)
    if kind == "json":
        save_settings(actor, {"ui_components": ["Sheet"], "domains": {"7": {"team": "fridge"}}})

    @settings(max_examples=15)
    @given(st.text(st.sampled_from("=+-@'\",;\t\r\n\\ яa1\u2028"), max_size=12))
    def check(text):
        save_code(actor, "702", {"texts": {"de": {"title": text}}, "runbook": text, "layer": 0})
        import_file(other, Source(export(actor, kind).body.encode(), replace=True))
        assert draft_content(other_application) == draft_content(actor.application)

    check()


@pytest.mark.parametrize("name", STARTERS)
def test_a_starter_is_an_ordinary_import_file(other_application, name):
    registry("import", "--starter", name, "--app", "other")

    assert draft_content(other_application) == starter_content(name)


def test_a_registry_kept_in_git_is_checked_imported_and_published(actor, directory, tmp_path):
    file = tmp_path / "registry.json"
    exported = registry("export")
    file.write_text(exported.replace('"ui_component": "Banner"', '"ui_component": "Baner"'))
    with pytest.raises(CommandError, match="did not pass"):
        registry("check", file)
    file.write_text(exported.replace("Нет доступа", "Закрыто"))

    assert "Ready to publish as 1.0.1" in registry("check", file, "--replace", "--strict")
    assert "Nothing was saved" in registry("import", file, "--dry-run")
    assert publish(actor) is None
    assert "'Нет доступа' -> 'Закрыто'" in registry("import", file, "--replace")
    assert registry("publish", "--note", "From git") == "Published 1.0.1.\n"
    assert directory()["errors"]["ERR-403"]["title"] == "Закрыто"
    assert registry("publish", "--restore", "1.0.0") == "Published 1.0.2.\n"
    assert registry("export") == exported
