import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errors.base.masking import Masker
from replay.fixes import InvalidFix, Loss, NotApplicable, parse_fix


def fix(*steps):
    return parse_fix(json.dumps(steps).encode())


def step(op, path, **rest):
    return {"op": op, "path": path, **{name.rstrip("_"): value for name, value in rest.items()}}


def applied(patch, body):
    return patch.apply_masked(body, body)[0]


def test_a_list_becomes_its_first_item_and_the_rest_keeps_its_spelling():
    template = (
        b'\xef\xbb\xbf{ "z" : 1.10 ,\n "products": %s, "n":9007199254740993, "s":"\\ud800\xff", "e":[ ] }\n'
    )
    assert applied(fix(step("first", "/products")), template % b'["\\u0413", 2]') == template % b'"\\u0413"'


def test_a_value_keeps_the_spelling_it_has_in_the_fix():
    patch = parse_fix(b'[{"op": "add", "path": "/b", "value": 1.10}]')
    assert applied(patch, b'{\n  "a": 1\n}') == b'{\n  "a": 1,\n  "b": 1.10\n}'


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        ("[1, 2]", step("add", "/0", value=0), "[0, 1, 2]"),
        ("[1, 2]", step("add", "/-", value=3), "[1, 2, 3]"),
        ("{}", step("add", "/a~1b~0", value=None), '{"a/b~":null}'),
        ('{"a":1}', step("add", "", value=[]), "[]"),
        ('{"a":1,"b":2}', step("add", "/a", value=3), '{"a":3,"b":2}'),
        ('{"a": 1, "b": 2}', step("remove", "/a"), '{"b": 2}'),
        ('{"*":1}', step("remove", "/*"), "{}"),
        ("[1,2,3]", step("remove", "/*"), "[]"),
        ('{"":1}', step("replace", "/", value=2), '{"":2}'),
        ("[1,2,3,4]", step("move", "/3", from_="/1"), "[1,3,4,2]"),
        ('{"a":{"b":1.0}}', step("move", "", from_="/a"), '{"b":1.0}'),
        ('{"a":1,"b":2}', step("move", "/a", from_="/a"), '{"a":1,"b":2}'),
        ('{"a":[1]}', step("copy", "/a/-", from_="/a"), '{"a":[1,[1]]}'),
        (
            '{"a":1.0,"b":["\\u0061"]}',
            step("test", "", value={"b": ["a"], "a": 1}),
            '{"a":1.0,"b":["\\u0061"]}',
        ),
        ('[{"a":1},{}]', step("set", "/*/a", value=2), '[{"a":2},{"a":2}]'),
        ('[{"a":1,"b":2}]', step("rename", "/*/a", to="я"), '[{"я":1,"b":2}]'),
        ('[["a"],"b"]', step("first", "/*"), '["a","b"]'),
        ('[1.10,"a",null,{"b":true}]', step("to_string", "/*"), '["1.10","a",null,"{\\"b\\":true}"]'),
    ],
)
def test_each_operation_edits_in_place(before, change, after):
    assert applied(fix(change), before.encode()).decode() == after


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (step("replace", "/missing", value=1), "no such path"),
        (step("add", "/missing/a", value=1), "no such path"),
        (step("add", "/list/1", value=1), "no such item"),
        (step("remove", "/list/00"), "no such item"),
        (step("remove", "/text/a"), "no such path"),
        (step("test", "/text", value="other"), "different"),
        (step("test", "/one", value=True), "different"),
        (step("first", "/list"), "empty"),
        (step("rename", "/text", to="list"), "exists"),
        (step("set", "/twice", value=1), "twice"),
    ],
)
def test_a_step_that_does_not_fit_says_why_without_quoting_values(change, reason):
    with pytest.raises(NotApplicable, match=f"step 1 .*{reason}") as refusal:
        applied(fix(change), b'{"text":"private","list":[],"one":1,"twice":1,"twice":2}')
    assert "private" not in str(refusal.value)


def test_a_payload_that_is_not_json_cannot_be_fixed():
    with pytest.raises(NotApplicable, match="not JSON"):
        applied(fix(step("remove", "/a")), b"a=1")


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (b"[{", "malformed JSON at byte 2"),
        (b"{}", "array"),
        (b"[1]", "Step 1: .*object"),
        (b'[{"op":"first","path":"/a"},{"op":"eval","path":""}]', 'Step 2: "op" must be one of'),
        (b'[{"op":"add","path":"/a"}]', '"value" is missing'),
        (b'[{"op":"rename","path":"/a","to":1}]', '"to" must be a string'),
        (b'[{"op":"remove","path":"a"}]', "JSON pointer"),
        (b'[{"op":"remove","path":""}]', "whole payload"),
        (b'[{"op":"move","from":"/a","path":"/a/b"}]', "into itself"),
        (b'[{"op":"set","path":"/a","value":{"b":"x \\u005bmasked]"}}]', "mask is never sent"),
        (b"[" + b"{}," * 200 + b"{}]", "at most 200 steps"),
    ],
)
def test_an_invalid_fix_names_the_step_and_the_cause(document, cause):
    with pytest.raises(InvalidFix, match=cause):
        parse_fix(document)


def test_a_copy_bomb_is_stopped():
    with pytest.raises(NotApplicable, match="grow by more than"):
        applied(fix(*[step("copy", "/-", from_="")] * 60), b"[1]")


ORIGINAL = b'{"user":{"password":"hunter2"},"pin":4821,"secret":["abcdef"],"note":"is hunter2","n":1}'
MASKED = Masker().mask_body(ORIGINAL, "application/json")


@pytest.mark.parametrize(
    "change",
    [
        step("test", "/user/password", value="hunter2"),
        step("test", "/user/password", value="wrong"),
        step("test", "/note", value="is hunter2"),
        step("test", "/user", value={"password": "hunter2"}),
        step("copy", "/a", from_="/secret/0"),
        step("remove", "/pin/0"),
        step("first", "/secret"),
        step("first", "/pin"),
    ],
)
def test_no_step_can_look_behind_a_mask(change):
    with pytest.raises(NotApplicable, match="masked value"):
        fix(change).apply_masked(ORIGINAL, MASKED)


def test_a_mask_follows_its_value():
    steps = [step("move", "/a", from_="/pin"), step("to_string", "/a"), step("to_string", "/user")]
    original, masked = fix(*steps).apply_masked(ORIGINAL, MASKED)
    assert (json.loads(original)["a"], json.loads(original)["user"]) == ("4821", '{"password":"hunter2"}')
    assert (json.loads(masked)["a"], json.loads(masked)["user"]) == ("[masked]", '{"password":"[masked]"}')


PATHS = st.sampled_from(
    ["", "/user", "/user/password", "/pin", "/secret", "/secret/0", "/note", "/n", "/a", "/a/-"]
)
OPS = st.sampled_from(["add", "remove", "replace", "move", "copy", "set", "rename", "first", "to_string"])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.builds(step, OPS, PATHS, from_=PATHS, value=st.just([]), to=st.just("a")), max_size=6))
def test_no_series_of_steps_shows_a_secret_or_sends_a_mask(steps):
    original, masked = ORIGINAL, MASKED
    for change in steps:
        try:
            expected = applied(fix(change), original)
            original, masked = fix(change).apply_masked(original, masked)
        except (InvalidFix, NotApplicable):
            continue
        assert original == expected
        assert "[masked]" not in str(json.loads(original))
        assert not any(secret in str(json.loads(masked)) for secret in ("hunter2", "4821", "abcdef"))


@pytest.mark.parametrize(
    ("step", "lost"),
    [
        ('"op": "first", "path": "/many"', {Loss.LIST_ITEMS}),
        ('"op": "first", "path": "/one"', set()),
        ('"op": "set", "path": "/n", "value": 2', {Loss.VALUE}),
        ('"op": "set", "path": "/n", "value": 1', set()),
        ('"op": "set", "path": "/none", "value": 1', set()),
        ('"op": "set", "path": "/new", "value": 1', set()),
        ('"op": "set", "path": "/pin", "value": 4821', {Loss.VALUE}),
        ('"op": "replace", "path": "/many", "value": 1', {Loss.VALUE}),
        ('"op": "move", "from": "/one", "path": "/n"', {Loss.VALUE}),
        ('"op": "move", "from": "/one", "path": "/new"', set()),
        ('"op": "add", "path": "/many/0", "value": 0', set()),
        ('"op": "remove", "path": "/n"', {Loss.FIELD}),
        ('"op": "remove", "path": "/none"', set()),
    ],
)
def test_a_fix_says_what_it_discards(step, lost):
    body, losses = b'{"many": [1, 2], "one": [1], "n": 1, "none": null, "pin": 4821}', set()
    parse_fix(f"[{{{step}}}]".encode()).apply_masked(body, body.replace(b"4821", b'"[masked]"'), losses)
    assert losses == lost
