import posixpath
from contextlib import suppress
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replay.transport.exceptions import InvalidSettingError, RefusedError
from tests.replay.transport.sending import saved, send, send_all, target_at
from tests.support.target import LedgerTarget

TARGET = target_at("http://127.0.0.1:8000/base/", allowed_paths=("/api/*", "/отчёты/*"))
PIECES = [
    *"/ / / // \\ . .. .. %2e %2E%2e %252e %2f %252F %5c ; ;x=1 %3b ? %3f # @ : % %00 %0a".split(),  # noqa: SIM905
    *("api", "admin", "http://", "я", "．", "／", " ", "\t", "\r\n", "\ud800"),
]
endpoints = st.builds(
    lambda start, pieces: start + "".join(pieces),
    st.sampled_from(["", "/", "/api/", "/api/", "/api/x/", "http://127.0.0.1:9/api/"]),
    st.lists(st.sampled_from(PIECES), max_size=6),
)


@pytest.mark.parametrize(
    ("endpoint", "reason"),
    [
        *[(text, "not_a_path") for text in ("", "api/x", "//host/api/x", "@host/api/x", ":9/api/x", "?a")],
        *[(text, "not_a_path") for text in (".host/api/x", "ftp://host/api/x", "http://host//api/x")],
        *[(text, "backslash") for text in ("/\\host/api/x", "/api/..\\admin", "http://host\\@other/api/x")],
        *[
            (f"/api/{dots}/admin", "dot_segment")
            for dots in ("..", ".", "%2e%2E", ".%2e", "%252e%252e", "..;", "..;a=b", "..%3b", "．．", ".. ")
        ],
        *[(text, "dot_segment") for text in ("/api/..", "/api/..?a", "/api/x%2f..%2fy", "/api/x%5c..%5cy")],
        *[(f"/api/x{sign}y", "control_character") for sign in ("\r\n", "\0", "?\n", "%0d%0a", "\ud800")],
        ("/api/tags/c#", "fragment"),
        ("/api/%25252525252e", "nested_encoding"),
        ("/api/" + "x" * 20_000, "too_long"),
        *[(text, "path_not_allowed") for text in ("/admin", "/apix", "/api%2Fx", "/admin?/api/", "/API/x")],
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_refusal_names_its_reason(endpoint, reason):
    with pytest.raises(RefusedError) as refusal:
        TARGET.url_for("POST", endpoint)

    assert refusal.value.reason == reason


@pytest.mark.parametrize("method", ["CONNECT", "TRACE", "HEAD", "", "POST /x", "poſt"])
def test_only_allowed_methods_are_sent(service, method):
    result = send(target_at(service.url), saved(method=method))

    assert (result.outcome, result.kind, result.sent) == ("rejected", "method_not_allowed", False)


def test_encoded_endpoints_arrive_byte_for_byte_and_others_are_encoded_once(service):
    unchanged = [
        "/a%2Fb/%7euser/%d1%8f?x=%2f&x=a+b%20c&empty=&flag",
        "/users/a@b.c;v=1/:cancel/?f[a]={1}|2&next=http://host/../x?y",
        "/files/.hidden/a..b/...//100%25?text=line%0Abreak&bad=%zz",
    ]
    changed = {"/я я?q=ё%20": "/%D1%8F%20%D1%8F?q=%D1%91%20", "/x?": "/x", "HTTP://u:p@127.0.0.1:9?a": "/?a"}

    send_all(target_at(f"{service.url}/base"), [saved(endpoint=text) for text in [*unchanged, *changed]])

    expected = [f"/base{text}" for text in [*unchanged, *changed.values()]]
    assert [request.target for request in service.requests] == expected


def test_a_glob_matches_a_path_whether_it_was_logged_encoded_or_not():
    url = TARGET.url_for("post", "/отчёты/1")

    assert TARGET.url_for("post", url.removeprefix(TARGET.base_url)) == url


@settings(derandomize=True, max_examples=800, deadline=None)
@given(endpoints)
def test_no_server_reads_an_accepted_endpoint_as_outside_the_allowed_paths(endpoint):
    with suppress(RefusedError):
        url = urlsplit(TARGET.url_for("POST", endpoint))
        assert (url.scheme, url.netloc, url.fragment) == ("http", "127.0.0.1:8000", "")
        assert all("!" <= sign <= "~" for sign in url.path + url.query)
        for path in (url.path, unquote(url.path), unquote(unquote(url.path))):
            bare = "/".join(part.partition(";")[0] for part in path.replace("\\", "/").split("/"))
            assert (posixpath.normpath(bare) + "/").startswith("/base/api/")


def test_a_second_server_sees_nothing_however_it_is_named(service):
    with LedgerTarget() as bystander:
        starts = ["http://", "HTTPS://", "//", "///", "/\\", "\\\\", "@", ":x@", "/@", "http:/", "http:", ""]
        starts += [" http://", "/\t/", "/%2f", "/../", "http://x@", f"{service.url}@", f"{service.url}//"]
        requests = [saved(endpoint=f"{start}127.0.0.1:{bystander.port}/x") for start in starts]

        results = send_all(target_at(f"{service.url}/base"), requests)

    assert bystander.connections == 0
    assert len(service.requests) == sum(result.sent for result in results) == 6
    assert all(request.target.startswith("/base/") for request in service.requests)
    assert {request.headers["Host"] for request in service.requests} == {f"127.0.0.1:{service.port}"}


@pytest.mark.parametrize(
    ("typed", "cleaned"),
    [
        (" HTTPS://Orders.Example:443/ ", "https://orders.example"),
        ("http://food_api:8000/v1/", "http://food_api:8000/v1"),
        ("http://[::1]:81", "http://[::1]:81"),
        ("http://пример.example/я", "http://xn--e1afmkfd.example/%D1%8F"),
    ],
)
def test_a_base_url_is_tidied(typed, cleaned):
    assert target_at(typed).base_url == cleaned


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[("base_url", text) for text in ("", "host:80", "ftp://host", "http://", "http://u:p@host")],
        *[
            ("base_url", f"http://host{end}")
            for end in ("?", "/#", "/a/..", ":0", ":99999", ":x", " x", "\0")
        ],
        *[("base_url", f"http://{host}") for host in ("[::1", "a..b", "x" * 64, "\ud800", ":80")],
        ("allowed_paths", ("orders/*",)),
        ("allowed_methods", ("CONNECT",)),
        *[("timeout_seconds", seconds) for seconds in (0, float("nan"), float("inf"))],
        *[("signing_secrets", secrets) for secrets in ((), ("whsec_c2hvcnQ=",), ("пароль",))],
        ("health_path", "healthz"),
    ],
    ids=ascii,
)
def test_a_setting_that_cannot_work_is_named(field, value):
    with pytest.raises(InvalidSettingError) as error:
        target_at("http://127.0.0.1", **{field: value})

    assert error.value.field == field
