"""Every role against every page and endpoint, across two applications."""

import re
from dataclasses import replace

import httpx
import pytest
from django.db import connection
from django.test import Client

from errors.base.access.actors import system_actor
from errors.logs.models import ErrorLog
from errors.mobile.models import MobileLog
from portal.urls import FAST
from tests.portal.role_table import KEYS, PEOPLE, TABLE, WHO
from tests.support.logs import add_log, record
from tests.support.phones import phone_record
from tests.support.replaying import add_target
from tests.support.walker import (
    METHODS,
    around,
    calls,
    elements,
    patterns,
    route_of,
    send,
    undone,
    visit,
    writes,
    written_since,
)
from tests.support.world import OURS, PRIVATE, work

# Each test makes thousands of requests.
pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

SIGNING_IN = {"django_session", "access_ratewindow"}
# Its rows name no application. Each is a hash under its own application's key.
KEYED_BY_APPLICATION = {"ingest_erased_id"}
# All that reading may write: an export's audit row and base, a sign-in's state, and a scrape's labels.
TRACES = {
    "/(export|report)/?$": "access_auditentry",
    "(registry|codes/-)/export/?$": "registry_exportbase",
    "/sso/$": "django_session",
    "^/metrics$": "exported_series",
}
NOTHING_THERE = ("admin/*", "admin/r/*/*/", "admin/sso/", "admin/sso/callback/", "api/v1/sql-inbox")
NONSENSE = ("\x00", "9" * 30, "я {[%s\\\n" * 50)
WRONG_TYPES = (None, {"": [[]]}, [10**30], "\ud800")


def may(role, call):
    return role in TABLE[call.route][call.method != "GET"]


def is_refusal(answer):
    return answer.status_code in (401, 403) or "/admin/login/?next" in answer.headers.get("Location", "")


def slow_calls(world, **ids):
    return [call for call in calls(world, **ids) if not call.is_fast]


def assert_none(problems):
    assert not problems, "\n".join(map(str, problems))


@pytest.fixture
def admin(api, signed_in):
    """admin(call) is the client that suits the call."""
    person, key = signed_in("admin"), api("admin")
    return lambda call: person if call.is_page else key


def test_the_table_lists_every_route_and_no_other():
    assert {route_of(pattern) for pattern, _ in patterns()} == TABLE.keys()
    paths = ["/" + route.replace("*", "1") for route in TABLE]
    for fast in FAST:
        assert any(re.fullmatch(fast.path, path) for path in paths), fast.path


def test_the_sample_requests_work_for_the_applications_own_admin(world, admin):
    """Or their doing no harm in other hands would prove nothing."""
    answers = [
        (call, visit(admin(call), call)) for call in slow_calls(world) if call.data and call.method != "GET"
    ]
    assert_none([f"{call}: {answer.body[:300]}" for call, answer in answers if answer.status_code >= 400])


def test_each_role_may_do_what_the_table_says_and_viewers_see_nothing_private(world, api, signed_in):
    people = [(role, signed_in(role)) for role in PEOPLE]
    keys = [(role, api(role)) for role in KEYS]
    # A key opens no page, and a session no endpoint.
    clients = {
        True: [*people, ("nobody", api("admin"))],
        False: [
            *keys,
            ("nobody", signed_in("admin")),
            ("nobody", Client(headers={"Authorization": "Bearer x"})),
        ],
    }
    problems, shown_to_engineers = [], set()
    for call in slow_calls(world):
        for role, client in clients[call.is_page]:
            answer = visit(client, call)
            if answer.status_code >= 500 or is_refusal(answer) == may(role, call):
                problems.append(f"{role}: {call} gave {answer.status_code}")
            # A refusal may repeat the address that was asked for.
            if private := around(rf"(?<!user_id%3Duser.)(?<!user_id=user.){PRIVATE}", answer.seen):
                if role in WHO["engineer"]:
                    shown_to_engineers.add(call.route)
                else:
                    problems.append(f"{role}: {call} shows {private}")
    assert_none(problems)
    assert {"admin/", "admin/logs/*/", "api/v1/groups", "admin/replay/in-doubt/"} <= shown_to_engineers


def test_the_fast_routes_follow_the_table_and_write_only_to_the_keys_application(
    web, key, application, other_application
):
    count = b'{"service_name": "food", "endpoint": "/a", "minute": "%b", "attempts": 3}' % record()[15:47]
    bodies = {
        "api/v1/error-logs": record(),
        "api/v1/client-logs": phone_record(screen="Home"),
        "api/v1/operation-counts": count,
        "api/v1/task-results": b'{"replay_id": "0b9e6c1e-3f0c-4a52-9d1e-4b7a9c350e8d", "attempt": 1, '
        b'"outcome": "failed"}',
        "api/v1/successes": b'{"service_name": "food", "reporter": "a", "lag_seconds": 0}',
        "api/*/envelope": b'{}\n{"type": "event"}\n{"message": "Oops"}\n',
        "api/*/store": b'{"message": "Oops"}',
        "v1/logs": b"{}",
        "v1/traces": b"{}",
    }
    tokens = {role: key(role, other_application) for role in KEYS} | {"nobody": ""}
    problems = []
    with httpx.Client(base_url=web, trust_env=False, timeout=60) as client:
        for fast in FAST:
            route = next(each for each in TABLE if re.fullmatch(fast.path, "/" + each.replace("*", "1")))
            path = f"/{route.replace('*', str(application.pk))}?app=default"
            for method, (role, token) in (
                (method, pair) for method in fast.methods for pair in tokens.items()
            ):
                headers = {"Authorization": f"Bearer {token}"} if token else {}
                headers["Content-Type"] = "application/json"
                answer = client.request(method, path, content=bodies.get(route), headers=headers)
                # A browser sends no key with its preflight.
                allowed = method == "OPTIONS" or role in TABLE[route][method == "POST"]
                if answer.status_code not in ((200, 204) if allowed else (403,) if token else (401,)):
                    problems.append(f"{role}: {method} {path} gave {answer.status_code} {answer.text}")
    assert_none(problems)
    for model in (ErrorLog, MobileLog):
        assert set(model.objects.values_list("application_id", flat=True)) == {other_application.pk}


def rows_of(application, tables):
    """By table: its rows, and rows that name no application."""
    found = {}
    with connection.cursor() as cursor:
        for table in tables:
            owner = "id" if table == application._meta.db_table else "application_id"
            cursor.execute(
                f"SELECT t::text FROM {table} t WHERE coalesce(to_jsonb(t) ->> %s, %s) = %s",
                [owner, str(application.pk), str(application.pk)],
            )
            found[table] = set(cursor.fetchall())
    return found


def test_another_applications_admin_sees_and_changes_nothing(
    world, api, signed_in, application, other_application
):
    # An empty application's pages would skip most of their queries.
    add_target(system_actor(other_application), world.service.url)
    add_log(other_application)
    work()
    person, key = signed_in("admin", other_application), api("admin", other_application)
    before, problems = rows_of(application, writes()), []
    for call in slow_calls(world):
        for prefix in ("", "/apps/other") if call.is_page else ("",):
            with undone():
                start = writes()
                answer = send(person if call.is_page else key, call, prefix)
                after = rows_of(application, written_since(start) - SIGNING_IN - KEYED_BY_APPLICATION)
            if changed := [table for table in after if after[table] != before.get(table)]:
                problems.append(f"{prefix} {call} changed {changed}")
            if shown := around(OURS, answer.seen):
                problems.append(f"{prefix} {call} shows {shown}")
            by_id = re.search(r"/\d+(/|$)", call.path) and not call.path.startswith("/admin/r/")
            if answer.status_code >= 500 or (by_id and answer.status_code not in (403, 404, 405)):
                problems.append(f"{prefix} {call} gave {answer.status_code}")
    assert_none(problems)


def test_only_a_post_with_a_csrf_token_or_a_key_changes_anything(world, admin, signed_in):
    careful, problems = Client(enforce_csrf_checks=True), []
    careful.cookies = signed_in("admin").cookies
    start = writes()
    for call in slow_calls(world):
        if call.method == "POST" and call.is_page:
            if visit(careful, call).status_code != 403:
                problems.append(f"{call} needs no token")
            # The form's values, as a link would carry them.
            if call.data:
                visit(careful, replace(call, method="GET"))
        elif call.method == "GET":
            is_found = visit(admin(call), call).status_code != 404
            if not is_found and call.route not in NOTHING_THERE:
                problems.append(f"{call} finds nothing, so it proves nothing")
        if changed := written_since(start):
            expected = {table for pattern, table in TRACES.items() if re.search(pattern, call.path)}
            # A key notes when it was last used.
            if changed - expected - (set() if call.is_page else {"access_apikey"}):
                problems.append(f"{call} wrote to {changed}")
            start = writes()
    assert_none(problems)


def test_every_endpoint_answers_options_and_head(world, admin):
    endpoints = {call.route: call for call in slow_calls(world) if not call.is_page}.values()
    asked = [replace(call, method=method, data={}) for call in endpoints for method in ("OPTIONS", "HEAD")]

    statuses = {repr(call): visit(admin(call), call).status_code for call in asked}

    assert 200 in statuses.values()
    assert_none([call for call, status in statuses.items() if status >= 500])


def spoiled(call, form):
    """The call with nothing, with nonsense everywhere, and with nonsense in one member at a time."""
    yield replace(call, data={})
    known = call.data if isinstance(call.data, dict) else {}
    if call.is_page:
        for value in NONSENSE if form else ():
            yield replace(call, data=dict.fromkeys(form, value))
    elif call.method != "GET":
        yield from (replace(call, data=body) for body in ([], b"{\xff", "text"))
    in_json = not call.is_page and call.method != "GET"
    for name in known:
        for value in NONSENSE + WRONG_TYPES if in_json else NONSENSE:
            yield replace(call, data=known | {name: value})


def test_nonsense_never_causes_a_500(world, admin):
    usual = slow_calls(world)
    forms = {
        call.route: {
            attributes["name"]
            for tag, attributes in elements(visit(admin(call), call).body.partition('id="content"')[2])
            if tag in ("input", "select", "textarea") and "name" in attributes
        }
        for call in usual
        if call.is_page and call.method == "GET"
    }
    huge = {name: 10**30 for name in vars(world) if name.endswith("_id")}
    # One sample of each shape is enough.
    shapes = {(call.route, call.method, *map(str, call.data)): call for call in usual}
    attempts = [bad for call in shapes.values() for bad in spoiled(call, forms.get(call.route))]
    attempts += [call for call in slow_calls(world, **huge) if str(10**30) in call.path]
    attempts += [
        replace(call, method=method, data={}) for call in usual if not call.is_page for method in METHODS
    ]
    assert_none(
        [
            f"{call} raised {answer.exc_info and answer.exc_info[1]!r:.200}"
            for call in {repr(call): call for call in attempts if not call.is_fast}.values()
            if (answer := visit(admin(call), call)).status_code >= 500
        ]
    )
