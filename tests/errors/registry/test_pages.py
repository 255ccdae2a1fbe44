import html
import re

import httpx
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from playwright.sync_api import expect

from errors.registry.drafts import draft_content, save_code
from errors.registry.live import live_codes, live_version
from errors.registry.publishing import publish
from tests.support.logs import add_log
from tests.support.waiting import eventually

EDITOR = "/admin/codes/ERR-702/"
READABLE = ["codes/", "codes/-/map/", "codes/-/inbox/", "codes/-/history/", "releases/", "releases/compare/"]


def filled(response, name="form"):
    """What a browser would send from the page's form, untouched."""
    values = {field.name: field.value() for field in response.context[name]}
    return {name: value for name, value in values.items() if value is not None and value is not False}


def ticked(response):
    boxes = re.findall(r'name="take" value="(\w+)"', response.text)
    return {"take": boxes, "shown": " ".join(boxes)}


def test_an_editor_previews_publishes_and_rolls_back(browse, web):
    page = browse("editor")
    page.goto(EDITOR)
    page.get_by_label("Message, en").fill("Say it <b>again</b>")
    page.get_by_label("UI component").select_option("Banner")
    page.get_by_label("Offer a retry button").uncheck()
    phone = page.locator(".rg-phone[lang=en][data-component=Banner]")
    expect(phone).to_contain_text("Say it <b>again</b>")
    expect(phone.get_by_text("Retry")).to_be_hidden()

    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Review and publish").click()
    expect(page.locator(".rg-diff ins")).to_have_text(["Banner", "No", "Say it <b>again</b>"])
    page.get_by_role("button", name="Publish").click()

    def served(version):
        document = httpx.get(f"{web}/api/v1/auth/error-directory?lang=en", trust_env=False).json()
        return document.get("version") == version and document["errors"]["ERR-702"]["ui_component"]

    assert eventually(lambda: served("1.1.0")) == "Banner"
    page.get_by_role("link", name="Roll back to this").click()
    page.get_by_role("button", name="Roll back").click()
    assert eventually(lambda: served("1.2.0")) == "ModalAlert"


def test_two_editors_of_one_code_are_asked_only_about_what_both_changed(browse, actor):
    page = browse("editor")
    page.goto(EDITOR)
    page.get_by_label("Message, en").fill("Mine")
    page.get_by_label("Title, ru").fill("Мой заголовок")
    save_code(actor, "702", {"texts": {"ru": {"title": "Чужой заголовок", "message": "Чужое"}}})
    # The session ends meanwhile, and the typing comes back on a new page.
    session = page.context.cookies()
    page.context.clear_cookies(name="errata_session")
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("**/login/**")
    page.context.add_cookies(session)
    page.goto(EDITOR)

    page.get_by_role("button", name="Save").click()
    expect(page.locator(".rg-conflict mark")).to_have_text(["Чужой", "Мой"])
    expect(page.get_by_role("button", name="Discard changes")).to_have_count(0)
    page.get_by_role("radio", name="Yours").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved to the draft.")).to_be_visible()
    texts = draft_content(actor.application).codes["ERR-702"].texts
    assert (texts["ru"], texts["en"]["message"]) == ({"title": "Мой заголовок", "message": "Чужое"}, "Mine")

    page.get_by_role("button", name="Discard changes").click()
    page.get_by_role("radio", name="In the draft now · tester").check()
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Review and publish").click()
    expect(page.locator(".rg-diff ins")).to_have_text(["Чужое"])

    page.goto("/admin/codes/-/history/?code=702")
    page.get_by_role("button", name="Restore: Message, en").first.click()
    page.get_by_role("link", name="Review and publish").click()
    page.get_by_role("button", name="only by tester").click()
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("1 change in the draft is not published yet.")).to_be_visible()
    assert live_codes(actor.application.pk)["ERR-702"].texts["ru"]["message"] == "Чужое"
    assert draft_content(actor.application).codes["ERR-702"].texts["en"]["message"] == "Mine"


def test_a_line_break_counts_once_and_survives_a_one_line_field(signed_in, actor):
    save_code(actor, "702", {"description": "one\ntwo"})
    client = signed_in("editor")
    shown = client.get(EDITOR)

    assert '<textarea name="description"' in shown.text
    assert client.post(EDITOR, filled(shown) | {"message_ru": "я\r\n" * 999 + "я"}).status_code == 302


def test_search_ignores_the_dots_of_yo(signed_in, actor):
    save_code(actor, "702", {"description": "Срок годности истёк"})

    assert "ERR-702" in signed_in("viewer").get("/admin/codes/", {"q": "годности ИСТЕК"}).text


def test_what_phones_get_now_is_never_cached(signed_in, actor):
    client = signed_in("viewer")
    [link] = re.findall(r'href="([^"]+)">What phones get now', client.get("/admin/releases/").text)
    save_code(actor, "702", {"owner": "new"})
    publish(actor)

    answer = client.get(html.unescape(link))

    assert (answer.json()["version"], "no-store" in answer["Cache-Control"]) == ("1.0.1", True)


@pytest.mark.parametrize("address", [EDITOR, "/admin/codes/-/settings/"])
def test_saving_an_untouched_form_changes_nothing(signed_in, application, address):
    client, before = signed_in("editor"), draft_content(application)

    assert client.post(address, filled(client.get(address))).status_code == 302
    assert draft_content(application) == before


def test_a_bad_value_is_shown_at_its_field_and_a_viewer_cannot_save(signed_in):
    client = signed_in("editor")
    typed = filled(client.get(EDITOR)) | {"endpoints": "/fine\nfridge"}

    assert list(client.post(EDITOR, typed).context["form"].errors) == ["endpoints"]
    assert signed_in("viewer").post(EDITOR, typed).status_code == 403


def test_a_new_code_never_replaces_an_existing_one(signed_in):
    client, address = signed_in("editor"), "/admin/codes/-/add/"
    typed = filled(client.get(address))

    assert "ERR-702 already exists" in client.post(address, typed | {"code": "702"}).text
    assert client.post(address, typed | {"code": "706"}).url == "/admin/codes/ERR-706/"


def test_the_publish_page_publishes_only_what_it_showed(signed_in, actor):
    client, address = signed_in("editor"), "/admin/releases/publish/"
    save_code(actor, "702", {"owner": "reviewed"})
    shown = ticked(client.get(address))
    save_code(actor, "702", {"owner": "unseen"})

    assert "<ins>unseen</ins>" in client.post(address, shown).text
    assert live_version(actor.application.pk) == "1.0.0"
    shown = ticked(client.get(address))
    save_code(actor, "703", {"owner": "later"})
    client.post(address, shown)
    assert [live_codes(actor.application.pk)[code].owner for code in ("ERR-702", "ERR-703")] == ["unseen", ""]


def test_warnings_about_other_codes_come_after_the_diff(signed_in, actor):
    save_code(actor, "701", {"texts": {"en": None}})
    publish(actor)
    save_code(actor, "702", {"texts": {"ru": {"message": "TODO"}}})

    text = signed_in("editor").get("/admin/releases/publish/").text

    assert text.index("placeholder: ") < text.index("<ins>TODO") < text.index("translation is missing")


def test_an_upload_is_previewed_and_its_ticked_rows_are_imported(signed_in, actor):
    client, confirm = signed_in("editor"), "/admin/codes/-/import/confirm/"
    file = SimpleUploadedFile("texts.csv", "Код;Заголовок\n702;Иначе\n703;Не надо".encode("cp1251"))

    def titles():
        codes = draft_content(actor.application).codes
        return [codes[code].texts["ru"]["title"] for code in ("ERR-702", "ERR-703")]

    before = titles()
    preview = client.post("/admin/codes/-/import/", {"file": file, "lang": "ru", "encoding": "windows-1251"})
    posted = filled(preview, "confirmation") | ticked(preview)
    posted["take"].pop()

    assert ("<ins>Иначе</ins>" in preview.text, titles()) == (True, before)
    save_code(actor, "704", {"owner": "unrelated"})
    client.post(confirm, posted)
    assert titles() == ["Иначе", before[1]]
    save_code(actor, "702", {"texts": {"ru": {"title": "Чужое"}}})
    assert "<mark>Чужое</mark>" in client.post(confirm, posted).text
    assert titles() == ["Чужое", before[1]]


def test_only_those_who_read_logs_see_example_messages(signed_in, application):
    log = add_log(application, message="customer Ivanova broke it")

    engineers_page = signed_in("engineer").get(EDITOR).text
    assert ("Ivanova" in engineers_page, f'"/admin/logs/{log.pk}/"' in engineers_page) == (True, True)
    editors_page = signed_in("editor").get(EDITOR).text
    assert ("Logs, 30 days: 1" in editors_page, "Ivanova" in editors_page) == (True, False)


def test_the_map_offers_a_number_that_neither_the_registry_nor_the_logs_use(signed_in, application):
    add_log(application, error_code="ERR-706")

    offered = re.findall(r"\+ (ERR-7\d\d)", signed_in("editor").get("/admin/codes/-/map/").text)

    assert offered == ["ERR-707", "ERR-711", "ERR-722", "ERR-731"]


def test_any_logged_code_has_a_page_and_a_proper_one_registers_in_one_click(signed_in, application):
    client = signed_in("editor")
    for code in ("ERR-777", "<i>a/b\n?c"):
        add_log(application, error_code=code)
        assert "is not registered" in client.get(reverse("code", args=[code])).text

    assert client.get("/admin/codes/-/inbox/").text.count('name="code"') == 1
    assert client.post("/admin/codes/-/register/", {"code": "ERR-777"}).url == "/admin/codes/ERR-777/"
    assert client.get("/admin/codes/ERR-778/").status_code == 404


def test_an_application_with_no_registry_has_working_pages(signed_in, other_application):
    client = signed_in("editor", other_application)

    for address in [*READABLE, "releases/publish/", "codes/-/add/", "codes/-/import/"]:
        assert client.get(f"/apps/other/admin/{address}").status_code == 200


def test_more_codes_and_logs_cost_no_more_queries(signed_in, actor):
    client = signed_in()

    def queries():
        with CaptureQueriesContext(connection) as made:
            for address in [*READABLE, "codes/ERR-702/", "releases/1.0.0/"]:
                assert client.get(f"/admin/{address}").status_code == 200
        return len(made)

    add_log(actor.application)
    save_code(actor, "702", {"owner": "someone"})
    queries()
    few = queries()
    for number in range(5):
        save_code(actor, f"10{number}", {}, replace=True)
        add_log(actor.application, error_code=f"10{number}")
        add_log(actor.application, release=str(number))

    assert queries() == few
