import gzip
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errors.base.access.actors import system_actor
from errors.registry.directory import DirectoryCache
from errors.registry.drafts import save_code
from errors.registry.languages import choose_language
from errors.registry.publishing import publish
from errors.registry.starters import publish_starter

URL = "/api/v1/auth/error-directory"


def test_a_fresh_install_serves_the_starter_in_russian_with_exactly_the_agreed_keys(client, db):
    response = client.get(URL, headers={"Authorization": "Bearer expired"})

    document = response.json()
    assert list(document) == ["version", "synced_at", "errors"]
    assert document["version"] == "1.0.0"
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", document["synced_at"])
    assert len(document["errors"]) == 24
    assert document["errors"]["ERR-904"] == {
        "ui_component": "ModalAlert",
        "title": "Сервис перегружен",
        "message": "Подождите минуту и попробуйте снова.",
        "allow_retry": True,
    }
    assert "stale-if-error" in response["Cache-Control"]
    assert {"Accept-Language", "Accept-Encoding"} <= set(response["Vary"].split(", "))


@pytest.mark.parametrize(
    ("asked", "accepted", "language"),
    [
        ("", "", "ru"),
        ("EN_us", "ru", "en"),
        ("xx", "en", "en"),
        ("", "de-DE, en;q=0.5, ru;q=0.4", "en"),
        ("", "en;q=0.1, ru_RU", "ru"),
        ("", "ru;q=0", "en"),
        ("", "ru;q=0, en;q=0, pt;q=0", "ru"),
        ("", "ru;q=0.1, *", "en"),
        ("", "pt", "pt-br"),
        ("", "en;q=nan, ,;", "ru"),
    ],
)
def test_the_parameter_wins_over_the_header_which_wins_over_the_default(asked, accepted, language):
    assert choose_language(["ru", "en", "pt-br"], asked=asked, accepted=accepted) == language


def test_a_missing_translation_falls_back_code_by_code(actor, directory):
    save_code(actor, "702", {"texts": {"en": None}})
    save_code(actor, "703", {"texts": {"en": {"title": ""}}})
    publish(actor)

    english, russian = directory(lang="en")["errors"], directory()["errors"]

    assert [code for code in english if english[code] == russian[code]] == ["ERR-702", "ERR-703"]


def test_weak_listed_and_starred_etags_give_304_with_the_caching_headers(client, db):
    first = client.get(URL)
    etag = first["ETag"]

    for condition in (etag, f"W/{etag}", f'"other", W/{etag}', "*"):
        again = client.get(URL, headers={"If-None-Match": condition})
        assert (again.status_code, again.content) == (304, b"")
        assert all(again[name] == first[name] for name in ("ETag", "Vary", "Cache-Control"))
    assert client.get(URL, {"lang": "en"}, headers={"If-None-Match": etag}).status_code == 200


@pytest.mark.parametrize(
    ("accepted", "zipped"),
    [
        ("gzip", True),
        ("br, GZIP;q=0.5", True),
        ("gzip;q=0", False),
        ("gzip; q=0.0, br", False),
        ("br", False),
    ],
)
def test_gzip_goes_only_to_those_who_accept_it(client, db, accepted, zipped):
    response = client.get(URL, headers={"Accept-Encoding": accepted})

    assert response.has_header("Content-Encoding") == zipped
    assert (gzip.decompress(response.content) if zipped else response.content) == client.get(URL).content


def test_an_application_is_chosen_by_parameter_or_host_name(client, other_application):
    unpublished = client.get(URL, {"app": "other"})
    other_application.hosts = ["api.field.example"]
    other_application.save()
    publish_starter(system_actor(other_application), "field")

    def codes(host, **query):
        return len(client.get(URL, query, headers={"Host": host}).json()["errors"])

    assert (unpublished.status_code, "no release" in unpublished.json()["detail"]) == (404, True)
    assert client.get(URL, {"app": "nobody"}).status_code == 404
    assert codes("portal.example", app="other") == codes("API.field.example:443") == 6
    assert codes("portal.example") == codes("api.field.example", app="default") == 24


def test_odd_requests_get_an_answer_made_in_advance_and_cause_no_query(db, django_assert_num_queries):
    cache = DirectoryCache({}, {}).refreshed()
    cache.slug_by_host = {"api.example": "default"}
    ready = [each.plain[0] for each in cache.by_slug["default"].translations.values()]

    @given(st.sampled_from(["", "lang=", "app="]), st.text(), st.text(), st.text())
    def check(name, value, accepted, host):
        headers = {b"accept-language": accepted, b"host": host}
        answer = cache.answer("GET", name + value, lambda name: headers.get(name, ""))
        assert answer.status == 404 or any(answer is each for each in ready)

    with django_assert_num_queries(0):
        check()
    assert list(cache.by_slug) == ["default"]


def test_the_draft_directory_needs_a_key_that_is_not_public(actor, api, client, directory):
    save_code(actor, "702", {"texts": {"en": {"title": "Soon"}}})

    draft = api("viewer").get(f"{URL}/draft?lang=en").json()

    assert (draft["version"], draft["errors"]["ERR-702"]["title"]) == ("1.0.1-draft", "Soon")
    assert directory(lang="en")["errors"]["ERR-702"]["title"] != "Soon"
    assert client.get(f"{URL}/draft").status_code == 401
    assert api("mobile").get(f"{URL}/draft").status_code == 403


def test_the_sdk_reads_the_mappings_and_a_deprecated_code_gives_up_its_exceptions(actor, api, directory):
    from errata_sdk.mappings import Mappings

    service = api("ingest")
    error = UnicodeDecodeError("utf-8", b"", 0, 1, "")
    first = service.get("/api/v1/error-mappings")
    condition = {"If-None-Match": first["ETag"]}
    assert Mappings.parse(first.content).for_exception(error, "/api/v1/x") == ("ERR-704", 400)
    assert len(first.json()["mappings"]) == 24
    assert service.get("/api/v1/error-mappings", headers=condition).status_code == 304

    save_code(actor, "704", {"deprecated": True})
    save_code(actor, "706", {"exception_classes": ["UnicodeDecodeError"], "http_status": 422}, replace=True)
    save_code(actor, "706", {"texts": {"ru": {"message": "Текст"}}})
    publish(actor)

    second = service.get("/api/v1/error-mappings", headers=condition)
    assert Mappings.parse(second.content).for_exception(error, "/api/v1/x") == ("ERR-706", 422)
    assert "ERR-704" in directory()["errors"]
