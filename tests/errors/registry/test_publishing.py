import pytest
from django.db import IntegrityError, connection, transaction

from errors.registry.drafts import draft_content, register_code, remove_code, save_code
from errors.registry.models import Release
from errors.registry.publishing import Plan, publish
from errors.registry.rollback import restore
from errors.registry.starters import STARTERS, publish_starter
from tests.support.logs import add_log

RELEASES = "/api/v1/releases"


def message(text):
    return {"texts": {"ru": {"message": text}}}


def findings(actor):
    return [(each.check, each.code, each.blocking) for each in Plan.of(actor.application).findings]


def test_the_version_follows_the_kind_of_change(actor):
    def published(code, values, **options):
        save_code(actor, code, values, **options)
        return publish(actor).version

    assert published("702", message("Иначе")) == "1.0.1"
    assert published("702", {"runbook": "Restart it"}) == "1.0.2"
    assert published("702", {"replay_policy": "never"}) == "1.1.0"
    assert published("706", message("Новый"), replace=True) == "1.2.0"
    remove_code(actor, "706")
    assert publish(actor).version == "2.0.0"


def test_publishing_with_no_change_makes_no_release_and_says_so(editor):
    response = editor.post(RELEASES)

    assert (response.status_code, response.json()["version"]) == (200, "1.0.0")
    assert response.json()["created"] is False
    assert len(editor.get(RELEASES).json()["results"]) == 1


def test_a_chosen_version_must_be_higher_by_number(actor, editor):
    save_code(actor, "702", message("Раз"))
    assert editor.post(RELEASES, {"version": "1.9.0", "note": "Why"}).status_code == 201
    save_code(actor, "702", message("Два"))

    statuses = [editor.post(RELEASES, {"version": v}).status_code for v in ("1.9.0", "0.1.0", "2", "1.10.0")]

    assert statuses == [409, 409, 400, 201]
    assert editor.get(f"{RELEASES}/1.9.0").json()["note"] == "Why"
    [change] = editor.get(f"{RELEASES}/1.9.0/diff/live").json()["changes"]
    assert change["differences"] == [{"field": "texts.ru.message", "before": "Раз", "after": "Два"}]


def test_what_is_published_is_the_diff_that_was_shown(actor, editor, directory):
    save_code(actor, "702", message("Reviewed"))
    shown = editor.get(f"{RELEASES}/next")
    save_code(actor, "703", message("Slipped in"))

    assert editor.post(RELEASES, headers={"If-Match": shown["ETag"]}).status_code == 412
    assert directory()["version"] == "1.0.0"
    fresh = editor.get(f"{RELEASES}/next")
    assert editor.post(RELEASES, headers={"If-Match": fresh["ETag"]}).status_code == 201


@pytest.mark.parametrize("name", STARTERS)
def test_a_starter_passes_every_check(actor, name):
    publish_starter(actor, name)

    assert findings(actor) == []


@pytest.mark.parametrize(
    ("values", "check"),
    [
        ({"ui_component": "Sheet"}, "unknown_component"),
        ({"texts": {"ru": None}}, "no_default_text"),
        ({"exception_classes": ["PoolTimeout"]}, "contested_exception"),
        (
            {"exception_classes": ["DeadlockDetected"], "endpoints": ["/x", "/api/v1/fridge/consume/"]},
            "contested_exception",
        ),
    ],
)
def test_a_blocking_check_keeps_the_draft_from_phones(actor, editor, directory, values, check):
    save_code(actor, "999", values)

    response = editor.post(RELEASES)

    assert response.status_code == 422
    assert [(each["check"], each["code"]) for each in response.json()["findings"]] == [(check, "ERR-999")]
    assert directory()["version"] == "1.0.0"


def test_warnings_are_reported_and_do_not_block(actor, application):
    add_log(application, error_code="ERR-924")
    save_code(actor, "701", {"texts": {"en": None}})
    save_code(actor, "702", message('Traceback (most recent call last):\n  File "a.py", line 3'))
    save_code(actor, "703", message("Истёк таймаут"))
    save_code(actor, "704", {"texts": {"eng": {"message": "Hello"}}})
    save_code(actor, "705", {"exception_classes": ["PoolTimeout"]})
    remove_code(actor, "922")
    remove_code(actor, "924")

    assert findings(actor) == [
        ("missing_translation", "ERR-701", False),
        ("technical_text", "ERR-702", False),
        ("technical_text", "ERR-703", False),
        ("unused_language", "ERR-704", False),
        ("still_occurs", "ERR-924", False),
    ]
    assert publish(actor).version == "2.0.0"


def test_a_rollback_withdraws_the_bad_text_from_the_draft_and_keeps_other_work(actor, editor, directory):
    good = directory()["errors"]
    save_code(actor, "702", message("Плохо"))
    save_code(actor, "706", message("Плохо"), replace=True)
    publish(actor)
    save_code(actor, "702", {"owner": "unpublished"})

    response = editor.post(RELEASES, {"restore": "1.0.0"})

    assert (response.status_code, response.json()["restored_from"]) == (201, "1.0.0")
    assert (directory()["version"], directory()["errors"]) == ("2.0.0", good)
    assert publish(actor).version == "2.0.1"
    assert directory()["errors"] == good
    assert draft_content(actor.application).codes["ERR-702"].owner == "unpublished"


def test_rolling_back_to_what_is_live_or_unknown_changes_nothing(actor, editor):
    save_code(actor, "702", message("Черновик"))

    assert restore(actor, "1.0.0") is None
    assert editor.post(RELEASES, {"restore": "9.9.9"}).status_code == 404
    assert [change.subject for change in Plan.of(actor.application).changes] == ["ERR-702"]


def test_a_version_can_always_be_followed(actor, editor, application):
    save_code(actor, "702", message("Раз"))
    assert editor.post(RELEASES, {"version": "9999999999.0.0"}).status_code == 400
    longest = ".".join(["9999999999"] * 3)
    content = draft_content(application).dump()
    Release.objects.create(application=application, version=longest, content=content)

    assert (
        editor.post(RELEASES, {"restore": "1.0.0"}).json()["version"] == "9999999999.9999999999.10000000000"
    )
    assert editor.post(RELEASES, {"restore": longest}).status_code == 201


@pytest.mark.parametrize(
    ("text", "checks"),
    [
        *((text, ["placeholder_text"]) for text in ("TODO: ask", "Lorem ipsum", "тест", "...", "Hi, {name}")),
        *((text, ["damaged_text"]) for text in ("Не больше 500 ?", "Limit: ???", "500 ? в день")),
        *((text, []) for text in ("Текст слишком длинный", "Скидка 5% действует", "Удалить 3?", "Что??")),
    ],
)
def test_an_unfinished_text_is_flagged(actor, text, checks):
    save_code(actor, "702", message(text))

    assert [check for check, _code, _blocking in findings(actor)] == checks


def test_a_registered_code_is_flagged_until_it_has_its_own_text(actor):
    register_code(actor, "ERR-777")

    assert findings(actor) == [("placeholder_text", "ERR-777", False)] * 2


@pytest.mark.parametrize(
    "statement", ["UPDATE registry_release SET note = ''", "DELETE FROM registry_release"]
)
def test_the_database_refuses_to_alter_a_release(db, statement):
    with pytest.raises(IntegrityError, match="never changes"), transaction.atomic():
        connection.cursor().execute(statement)
