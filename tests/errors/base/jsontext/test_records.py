import json
import tracemalloc

import pytest

from errors.base.jsontext import TooManyRecords, split_records

A, B = b'{"message":"a"}', b'{"message":"b","n":1.10}'
PRETTY = json.dumps({"message": "p", "items": [{"a": 1}, {"a": 2}]}, indent=2).encode()


def split(body):
    return split_records(body, limit=1000)


@pytest.mark.parametrize(
    "layout",
    [
        b"[%s,%s]",
        b"[\n%s,\n%s\n]",
        b"%s\n%s",
        b"\xef\xbb\xbf%s\r\n\r\n%s\r\n",
        b"%s%s",
        b" %s  %s ",
        b"[%s,%s,]",
    ],
)
@pytest.mark.parametrize(
    "first",
    [A, PRETTY, b'{"a":NaN,"b":"\\ud800\xff\n"}', b'{"a":' * 5000 + b"1" + b"}" * 5000],
    ids=["plain", "pretty", "tolerated", "deep"],
)
def test_every_layout_gives_the_exact_records(layout, first):
    assert split(layout % (first, B)) == [first, B]


@pytest.mark.parametrize("body", [b"", b" \r\n", b"[]", b"[ ]", b"\xef\xbb\xbf"])
def test_an_empty_body_has_no_records(body):
    assert split(body) == []


BROKEN = [b'{"message":oops}', b'{"message":"cut', b'{"message":{"a":1}', b'{"message":[1,', b"42", b"oops"]


@pytest.mark.parametrize("broken", [*BROKEN, b"[INFO] started", b"[1,2]", b"{", b'{"message":'])
def test_a_broken_line_is_its_own_item(broken):
    assert split(b"\n".join([broken, A, broken, B, broken])) == [broken, A, broken, B, broken]


@pytest.mark.parametrize("broken", BROKEN)
def test_a_broken_array_is_one_item_from_its_broken_record_on(broken):
    rest = [broken, B] if broken == b"42" else [b"[%s,%s]" % (broken, B)]
    assert split(b"[%s,%s,%s]" % (A, broken, B)) == [A, *rest]


def test_an_array_is_not_broken_by_a_record_that_is_only_deep():
    deep = b'{"a":' * 20_000 + b"1" + b"}" * 20_000
    assert split(b"[%s,%s,%s]" % (A, deep, B)) == [A, deep, B]


def test_the_cut_off_tail_of_an_array_is_one_item():
    assert split(b'[%s,{"message":"x","items":[{"a":1},{"a"' % A) == [
        A,
        b'[{"message":"x","items":[{"a":1},{"a"',
    ]


@pytest.mark.parametrize("broken", [PRETTY.replace(b'"p"', b"oops"), PRETTY[:-9].rstrip()])
def test_a_broken_pretty_object_is_one_item(broken):
    assert split(broken) == [broken]
    assert split(broken + b"\n" + PRETTY) == [broken, PRETTY]


def test_a_broken_object_between_two_on_one_line_is_its_own_item():
    assert split(A + BROKEN[0] + B) == [A, BROKEN[0], B]


@pytest.mark.parametrize(
    ("start", "item", "end"), [(b"[", b"1,", b"1]"), (b"[", b"NaN,", b""), (b"", b"{}\n", b"")]
)
@pytest.mark.parametrize("count", [1001, 500_000])
def test_too_many_records_are_refused(start, item, end, count):
    with pytest.raises(TooManyRecords):
        split(start + item * count + end)


def test_many_commas_in_few_records_are_fine():
    record = b'{"a":[' + b"1," * 300_000 + b"1]}"
    assert split(b"[%s,%s]" % (record, A)) == [record, A]


@pytest.mark.parametrize("last", [b"7", b'"a"', b"{}", b"[1] "])
@pytest.mark.parametrize("after", [b"", b"\n"])
def test_a_large_array_may_reach_the_limit_and_not_pass_it(last, after):
    wide = b'{"a":[' + b"1," * 300_000 + b"1]}"

    def array(count):
        return b"[%b,%b%b]%b" % (wide, b"{}," * (count - 2), last, after)

    assert [len(split(array(count))) for count in (999, 1000)] == [999, 1000]
    with pytest.raises(TooManyRecords):
        split(array(1001))


def test_refusing_a_long_array_takes_less_memory_than_the_array():
    body = b"[" + b"{}," * 10_000_000 + b"{}]"
    tracemalloc.start()
    try:
        with pytest.raises(TooManyRecords):
            split_records(body, limit=200_000)
        assert tracemalloc.get_traced_memory()[1] < len(body)
    finally:
        tracemalloc.stop()
