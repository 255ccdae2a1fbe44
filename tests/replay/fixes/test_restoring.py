import json

import pytest

from errors.base.jsontext import pretty
from errors.base.masking import MASK, Masker
from replay.fixes import NotApplicable, restore_masked

JSON, FORM = "application/json", "application/x-www-form-urlencoded"
ROWS = b'[{"user":"ann","password":"first1","n":1},{"user":"bob","password":"second2","n":1}]'
PART = b'--b\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s\r\n'


def edit(original, change, content_type=JSON):
    masked = Masker().mask_body(original, content_type)
    assert masked != original
    return restore_masked(change(masked), masked=masked, original=original, content_type=content_type)


def edit_rows(change):
    restored = edit(ROWS, lambda masked: json.dumps(change(json.loads(masked))).encode())
    return [(row["user"], row["password"]) for row in json.loads(restored)]


@pytest.mark.parametrize(
    ("content_type", "original"),
    [
        (JSON, b'{"a":{"pin":4821,"x":"old"},"secret":{"k":1.10},"l":["4111111111111111","old"]}'),
        (JSON, b'{"4111111111111111":{"x":"old"},"note":"card 4111111111111111"}'),
        (FORM, b"x=old&password=a%26b&token=one1&token=two2"),
        ("multipart/form-data; boundary=b", PART % (b"x", b"old") + PART % (b"pin", b"4821") + b"--b--"),
        ("text/xml", b"<a>\n<password>hunter2</password>\n<x>old</x>\n</a>"),
    ],
)
def test_masks_left_in_place_get_their_originals_back(content_type, original):
    assert edit(original, lambda text: text.replace(b"old", b"new"), content_type) == original.replace(
        b"old", b"new"
    )


def test_the_editor_may_show_the_payload_indented():
    original = b'{"note":"\\u044f hunter2","password":"hunter2"}'
    assert json.loads(edit(original, lambda masked: pretty(masked).encode())) == json.loads(original)


def test_a_typed_value_replaces_the_secret():
    assert (
        edit(b'{"password":"a"}', lambda masked: masked.replace(MASK.encode(), b"b")) == b'{"password":"b"}'
    )


def test_each_row_keeps_its_own_secret_when_a_list_is_edited():
    assert edit_rows(lambda rows: rows[1:]) == [("bob", "second2")]
    assert edit_rows(lambda rows: [row | {"n": 2} for row in reversed(rows)]) == [
        ("bob", "second2"),
        ("ann", "first1"),
    ]
    assert edit_rows(lambda rows: [rows[0] | {"user": "anna"}, rows[1]]) == [
        ("anna", "first1"),
        ("bob", "second2"),
    ]


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: [rows[0] | {"user": "eve"}],
        lambda rows: [*rows, rows[0]],
        lambda rows: [rows[0] | {"comment": MASK}, rows[1]],
        lambda rows: [rows[0] | {"n": MASK}, rows[1]],
        lambda rows: [rows[0] | {"password": MASK + "x"}, rows[1]],
        lambda rows: {"rows": rows},
    ],
)
def test_a_mask_that_cannot_be_matched_is_refused(change):
    with pytest.raises(NotApplicable, match="mask"):
        edit_rows(change)


@pytest.mark.parametrize(
    "edited",
    [b"comment=[masked]", b"comment=%5Bmasked%5D", b"token=[masked]", b"pin=[masked]1", b"[masked]=1"],
)
def test_a_form_mask_that_cannot_be_matched_is_refused(edited):
    with pytest.raises(NotApplicable, match="mask"):
        edit(b"pin=4821&token=one1&token=two2", lambda masked: edited, FORM)


def test_json_that_the_edit_broke_is_refused():
    with pytest.raises(NotApplicable, match="malformed JSON at byte"):
        edit(ROWS, lambda masked: masked[:-1])
