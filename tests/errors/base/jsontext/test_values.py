import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errors.base.jsontext import MalformedJson, leaves, members, pretty, split_records, text, too_deep

QUICK = settings(derandomize=True, max_examples=200, deadline=None)
WORDS = st.text('ab"\\[]{}я\n', max_size=5)
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
)
ODD = [b'"\\ud800"', b"NaN", b"-Infinity", b'"\xff"', b'"a\nb\x00"', b"1e200000", b"9" * 5000, b"1.10"]


@pytest.mark.parametrize("value", [*ODD, b"[" * 100_000 + b"]" * 100_000], ids=lambda value: repr(value[:9]))
def test_members_keep_their_exact_bytes(value):
    data = b' { "a" : 0, "\\u0062":{ }, "a" : %s } ' % value
    assert members(data) == {"a": value, "b": b"{ }"}
    assert members(pretty(data).encode()).keys() == {"a", "b"}


@pytest.mark.parametrize(
    "data",
    [b"", b"[1]", b'{"hunter2":}', b'{"a":[hunter2]}', b'{"a":1,}', b'{"a":1}x', b'{"a":[1}}', b'{"a":01}'],
)
def test_malformed_json_is_refused_by_position_without_quoting(data):
    with pytest.raises(MalformedJson, match=r"at byte \d+") as refusal:
        members(data)
    assert "hunter2" not in str(refusal.value)


def test_text_gives_a_string_its_value_and_the_rest_its_spelling():
    raws = [b'"\\u044f\\ud800"', b"null", b"1.10", b'{"a": 1}', b'"\xff"']
    assert [text(raw) for raw in raws] == ["я\ud800", "", "1.10", '{"a": 1}', "\ufffd"]


def test_pretty_keeps_numbers_and_shows_letters():
    assert pretty(b'{"b":1.10,"a":["\\u044f\\ud83d\\ude00\\ud800\\u0022\\\\u044f",{}]}') == (
        '{\n  "b": 1.10,\n  "a": [\n    "я😀\\ud800\\u0022\\\\u044f",\n    {}\n  ]\n}'
    )


@pytest.mark.parametrize("odd", ["1.10", "NaN"])
def test_leaves_have_paths_without_indexes(odd):
    data = f'{{"a":[{{"b":{odd}}},true],"c":9007199254740993,"d":null}}'.encode()
    assert list(leaves(data)) == [
        (("a", "b"), odd),
        (("a",), "true"),
        (("c",), "9007199254740993"),
        (("d",), ""),
    ]


def depth_of(value):
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(depth_of, value), default=0) if isinstance(value, list) else 0


@QUICK
@given(DOCUMENTS)
def test_results_agree_with_the_standard_library(document):
    data = json.dumps(document).encode()
    depth = depth_of(document)
    assert pretty(data) == json.dumps(document, indent=2, ensure_ascii=False)
    assert members(b'{"n":NaN,"d":%s}' % data)["d"] == data
    assert list(leaves(b"[NaN,%s]" % data))[1:] == list(leaves(data))
    assert not too_deep(data, depth)
    assert depth == 0 or too_deep(data, depth - 1)


@QUICK
@given(
    st.lists(st.sampled_from([*(bytes([byte]) for byte in b'[]{}",:\\\n 1\xff'), b'"a"', b'{"a":'])).map(
        b"".join
    )
)
def test_any_bytes_are_split_without_loss_and_read_or_refused(data):
    records = split_records(data, limit=1000)
    assert b"".join(records).translate(None, b"[], \n") == data.translate(None, b"[], \n")
    for record in records:
        with contextlib.suppress(MalformedJson):
            members(record)
