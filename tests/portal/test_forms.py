"""Every form, found through the URL configuration and the rendered pages, behaves in the same way."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.utils import timezone

from errors.base.access.models import ApiKey
from errors.base.web import duplicates, stash
from errors.base.web.models import StashedValue
from errors.base.web.tasks import delete_expired_stash
from tests.support.walker import calls, elements, send, undone, visit, writes, written_since

TOKEN = {"csrfmiddlewaretoken": "a" * 64}
NEW_KEY = TOKEN | {"name": "deploys", "role": "admin"}
KEY = re.compile(r"errata_[A-Za-z0-9]{43}")
# The forms here need no session, or end it.
PUBLIC = ("admin/login/", "admin/logout/", "admin/language/", "admin/sso/", "admin/sso/callback/")
SECRET_NAME = re.compile(r"password|secret|token$|(jwt|client|private)_key|^headers$")


def page_calls(world, method):
    return [
        call for call in calls(world) if call.is_page and call.method == method and call.route not in PUBLIC
    ]


@pytest.fixture
def root(signed_in):
    client = signed_in("admin")
    User.objects.filter(username="admin-of-default").update(is_superuser=True)
    return client


def test_every_post_acts_once_however_often_it_is_sent_and_no_secret_is_in_its_answer(world, root):
    acted, secrets = set(), set()
    for call in page_calls(world, "POST"):
        call = replace(call, data=call.data | TOKEN)
        with undone():
            start = writes()
            first = send(root, call)
            assert 'id="secret"' not in first.body, call
            if first.status_code != 302:
                assert not StashedValue.objects.exists(), call
                continue
            if written_since(start) - {"web_stashedvalue", "django_session"}:
                acted.add(call.route)
            start = writes()
            assert send(root, call).headers.get("Location") == first.url, call
            if first.url.startswith("/admin/secret/"):
                secrets.add(call.route)
                shown = [re.search(r'id="secret">(.+?)<', root.get(first.url).text)[1] for _ in range(2)]
                assert shown[0] == shown[1]
            # Nor the session, so there is no second message. The stash counts its refused insert.
            assert written_since(start) <= {"web_stashedvalue"}, call
    assert {"admin/groups/*/notes/", "admin/replay/jobs/preview/"} <= acted
    assert {"admin/keys/add/", "admin/people/*/password/"} <= secrets


def test_no_address_gives_a_bare_405_and_signing_in_never_leads_to_one(world, root):
    refused = set()
    for call in page_calls(world, "GET"):
        answer = visit(root, call)
        if answer.status_code == 405:
            refused.add(call.route)
            assert "belongs to a button" in answer.body, call
            while answer.status_code == 405:
                answer = root.get(answer.context["back"])
            assert answer.status_code == 200, call
    assert "admin/groups/*/notes/" in refused

    stranger = Client(enforce_csrf_checks=True, headers={"Referer": "http://testserver/admin/logs/?q=a"})
    expired = Client(headers={"Referer": "http://testserver/admin/logs/?q=a"})
    for call in page_calls(world, "POST"):
        for client in (stranger, expired) if call.route in refused else (stranger,):
            assert parse_qs(urlsplit(visit(client, call).url).query) == {"next": ["/admin/logs/?q=a"]}, call


def test_a_form_from_before_another_tab_signed_in_says_so_and_leads_back(root):
    careful = Client(enforce_csrf_checks=True, headers={"Referer": "http://testserver/admin/keys/add/"})
    careful.cookies = root.cookies

    answer = careful.post("/admin/keys/add/", NEW_KEY)

    assert (answer.status_code, answer.context["back"]) == (403, "/admin/keys/add/")
    assert "This form has expired" in answer.text
    assert not StashedValue.objects.exists()


def test_a_secret_is_sealed_for_one_session_and_soon_deleted(root, signed_in):
    address = root.post("/admin/keys/add/", NEW_KEY).url
    [token] = set(KEY.findall(root.get(address).text))

    stored = [bytes(row.sealed) for row in StashedValue.objects.all()] + [str(dict(root.session)).encode()]
    assert token.encode() not in b"".join(stored)
    assert token not in signed_in("admin").get(address).text

    assert not StashedValue.objects.filter(expires_at__gt=timezone.now() + timedelta(minutes=5)).exists()
    StashedValue.objects.update(expires_at=timezone.now() - timedelta(minutes=1))
    assert "can no longer be shown" in root.get(address).text
    delete_expired_stash()
    assert not StashedValue.objects.exists()


def test_a_superuser_sees_their_own_new_password(root):
    page = root.post("/admin/people/admin-of-default/password/", follow=True)

    assert User.objects.get(username="admin-of-default").check_password(page.context["secret"])


def test_a_post_that_arrives_during_its_twin_waits_for_it(transactional_db, root, monkeypatch):
    is_waiting, save, get = threading.Event(), ApiKey.save, stash.get
    monkeypatch.setattr(stash, "get", lambda name: (is_waiting.set(), get(name))[1])
    monkeypatch.setattr(ApiKey, "save", lambda *key, **how: (is_waiting.wait(10), save(*key, **how)))

    def post(_):
        client = Client()
        client.cookies = root.cookies
        try:
            return client.post("/admin/keys/add/", NEW_KEY).url
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(post, range(2))

    assert is_waiting.is_set()
    assert (first, ApiKey.objects.count()) == (second, 1)


def test_a_post_that_crashed_can_be_sent_again(root, monkeypatch):
    root.raise_request_exception = False
    with monkeypatch.context() as broken:
        broken.setattr(ApiKey, "save", lambda *_, **__: 1 / 0)
        assert root.post("/admin/keys/add/", NEW_KEY).status_code == 500

    assert root.post("/admin/keys/add/", NEW_KEY).status_code == 302
    assert ApiKey.objects.count() == 1


def test_a_post_whose_process_died_is_not_repeated_blindly(root, monkeypatch):
    monkeypatch.setattr(duplicates, "MAX_WAIT_SECONDS", 0)
    with monkeypatch.context() as dead:
        dead.setattr(stash, "replace", lambda *_: None)
        root.post("/admin/keys/add/", NEW_KEY)

    assert "already sent" in root.post("/admin/keys/add/", NEW_KEY).text
    assert ApiKey.objects.count() == 1


def test_a_live_refresh_leaves_messages_for_the_person(root):
    root.post("/admin/groups/change/", headers={"Referer": "http://testserver/admin/groups/"})

    assert "errornote" not in root.get("/admin/", headers={"HX-Request": "true"}).text
    assert "errornote" in root.get("/admin/groups/").text


# In Chromium

TYPED = "typed-by-hand"
TEXT_FIELDS = (
    "#content form[method=post] :not([readonly], :disabled)"
    ":is(textarea, input:is(:not([type]), [type=text], [type=url], [type=password]))"
)
# Fills the first form that takes text, and gives the names of its fields.
TYPE = """([selector, text]) => {
  const all = [...document.querySelectorAll(selector)];
  const fields = all.filter((each) => each.form === all[0].form);
  for (const field of fields) field.value = text;
  fields[0].form.noValidate = true;
  return fields.map((field) => field.name);
}"""
ASKS_BEFORE_LEAVING = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))"
SEND = """(selector) => {
  const {form} = document.querySelector(selector);
  form.requestSubmit(form.querySelector("button:not([type=button], [formaction])"));
}"""
VALUES = "(fields) => Object.fromEntries(fields.reverse().map((field) => [field.name, field.value]))"
REFUSAL_IS_IN_VIEW = """() => {
  const error = document.querySelector("form .errorlist")
    ?? document.querySelector("form .er-bad[role=alert]:not([hidden]), .errornote");
  const {top, bottom, height} = error.getBoundingClientRect();
  const isFocused = error.parentElement.contains(document.activeElement);
  return height > 0 && top >= 0 && bottom <= innerHeight && isFocused;
}"""
# Each text whose contrast with what is painted behind it is under 4.5, in light and in dark.
FAINT_TEXTS = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const luminance = (layers) => {
    for (const colour of ["white", ...layers]) (canvas.fillStyle = colour), canvas.fillRect(0, 0, 1, 1);
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
      .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const behind = (each) =>
    (each ? [...behind(each.parentElement), getComputedStyle(each).backgroundColor] : []);
  const texts = [...document.querySelectorAll(":is(main, #banners) *, .errornote")].filter((each) =>
    [...each.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim()));
  return [true, false].flatMap((isDark) => {
    document.documentElement.classList.toggle("dark", isDark);
    for (const animation of document.getAnimations()) animation.cancel();
    return texts.flatMap((each) => {
      const layers = behind(each);
      const pair = [luminance(layers), luminance([...layers, getComputedStyle(each).color])];
      const contrast = Math.max(...pair) / Math.min(...pair);
      return contrast < 4.5 ? [{isDark, contrast, html: each.outerHTML.slice(0, 90)}] : [];
    });
  });
}"""


def pages_with_text_fields(world, client):
    found = {}
    for call in page_calls(world, "GET"):
        if call.route in found or "password_change" in call.route:
            continue
        is_posted = False
        for tag, attributes in elements(visit(client, call).body.partition('id="content"')[2]):
            is_posted = attributes.get("method") == "post" if tag == "form" else is_posted
            is_text = tag == "textarea" or (tag == "input" and attributes.get("type", "text") == "text")
            if is_posted and is_text and "disabled" not in attributes:
                found[call.route] = call.path
    return found


def submit(page):
    with page.expect_navigation():
        page.evaluate(SEND, TEXT_FIELDS)


def test_every_form_keeps_typing_through_a_sign_in_and_shows_its_refusal(web, world, root, browse):
    paths = pages_with_text_fields(world, root)
    assert {"admin/keys/add/", "admin/groups/*/", "admin/codes/*/", "admin/replay/in-doubt/"} <= paths.keys()
    page, withheld, refused, faint = browse(viewport={"width": 1100, "height": 500}), set(), [], []
    session = page.context.cookies()
    for path in paths.values():
        page.goto(path)
        assert not page.evaluate(ASKS_BEFORE_LEAVING), path
        names = page.evaluate(TYPE, [TEXT_FIELDS, TYPED])
        assert page.evaluate(ASKS_BEFORE_LEAVING), path

        page.context.clear_cookies(name="errata_session")
        submit(page)
        assert parse_qs(urlsplit(page.url).query) == {"next": [path]}
        page.context.add_cookies(session)
        page.goto(path)

        values = page.locator(TEXT_FIELDS).evaluate_all(VALUES)
        secret = page.locator("[type=password], [autocomplete=off]").evaluate_all(VALUES).keys()
        assert {name for name in names if values[name] != TYPED} == secret & set(names), path
        assert set(filter(SECRET_NAME.search, names)) <= secret, path
        withheld |= secret

        # No form takes a NUL character, and most take no text of this length.
        page.evaluate(TYPE, [TEXT_FIELDS, "x" * 5000 + "\0"])
        submit(page)
        if page.locator(".errorlist, .errornote, form .er-bad[role=alert]:visible").count():
            refused.append(path)
            assert page.evaluate(REFUSAL_IS_IN_VIEW), path
            values = page.locator(TEXT_FIELDS).evaluate_all(VALUES)
            assert all(values[name].startswith("xxx") for name in set(names) - secret), path
            assert page.evaluate(ASKS_BEFORE_LEAVING) or set(names) <= secret, path
            faint += page.evaluate(FAINT_TEXTS)
    assert not faint, "\n".join(map(str, faint))
    assert "client_key" in withheld
    assert len(refused) > len(paths) / 2


def test_a_double_click_makes_one_key_and_a_reload_shows_the_same(browse):
    page, posts = browse(), []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    page.goto("/admin/keys/add/")
    page.fill("[name=name]", "deploys")
    page.check("[name=role][value=admin]")

    page.dblclick("#content button.er-primary")
    token = page.inner_text("#secret")
    page.reload()

    assert (page.inner_text("#secret"), ApiKey.objects.count(), len(posts)) == (token, 1, 1)


def test_a_note_survives_another_button_and_a_sign_in_but_is_not_handed_to_another_person(
    web, world, browse, signed_in
):
    page, questions, address = browse(), [], f"/admin/groups/{world.group_id}/"
    note = page.locator("textarea[name=text]")
    page.expose_function("asked", lambda question: questions.append(question))
    page.goto(address)
    page.evaluate("() => { window.confirm = (question) => (asked(question), false) }")
    note.fill(TYPED)
    page.click("button[value=resolve]")
    assert (note.input_value(), len(questions)) == (TYPED, 1)

    for role, expected in (("admin", TYPED), ("operator", "")):
        signed_in(role)
        user = User.objects.get(username=f"{role}-of-default")
        user.set_password("a long password")
        user.save()
        note.fill(TYPED)
        page.context.clear_cookies()
        page.get_by_role("button", name="Add note").click()
        page.fill("[name=username]", user.username)
        page.fill("[name=password]", "a long password")
        with page.expect_navigation(url=f"**{address}"):
            page.click("#login-form button")
        assert note.input_value() == expected
        assert page.evaluate("sessionStorage.getItem('errata.draft')") is None


def test_a_live_page_says_when_it_has_stopped_and_recovers(browse):
    page = browse()
    page.goto("/admin/alerts/")
    session = page.context.cookies()

    def refresh():
        page.evaluate("htmx.ajax('GET', '', {source: '[hx-trigger*=every]'}).catch(() => {})")

    page.context.set_offline(True)
    refresh()
    page.locator("#banners").get_by_text("Errata is not answering").wait_for()
    page.context.set_offline(False)
    page.context.clear_cookies()
    refresh()
    page.get_by_text("Your session has ended").wait_for()
    assert page.locator(".er-stale").inner_text()
    assert page.evaluate(FAINT_TEXTS) == []

    page.context.add_cookies(session)
    refresh()
    page.locator("#banners > *").wait_for(state="detached")
    assert page.locator(".er-stale").count() == 0


def test_every_tone_is_readable_on_every_surface(browse):
    tones = ("good", "warn", "bad", "info", "doubt", "muted")
    texts = '<a href="#">link</a><i class="er-subtle">subtle</i>' + "".join(
        f'<i class="er-badge er-{tone}">badge</i><p class="er-stat er-{tone}"><b>1</b></p>' for tone in tones
    )
    surfaces = ("er-card", "er-code", *(f"er-note er-{tone}" for tone in tones))
    page = browse()
    page.goto("/admin/keys/")
    html = "".join(f'<div class="{surface}">{texts}</div>' for surface in surfaces)

    page.locator("main").evaluate("(main, html) => (main.innerHTML = html)", html)
    assert page.evaluate(FAINT_TEXTS) == []

    page.locator("main").evaluate("(main) => (main.innerHTML = '<p style=\"color: #777\">grey</p>')")
    assert len(page.evaluate(FAINT_TEXTS)) == 2
