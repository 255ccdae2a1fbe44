import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errors.base.core.mentions import Mentions, possible_ids

IDS = st.text(st.characters(codec="utf-8"), min_size=1, max_size=20)


@pytest.mark.parametrize(
    ("user_id", "text", "expected"),
    [
        ("anna", "Call anna. It is anna's, @anna", "Call X. It is X's, @X"),
        ("anna", "q=user%3Aanna&next=%2Fanna%2F", "q=user%3AX&next=%2FX%2F"),
        ("anna", r"first\nanna\n /avatars/anna.png", r"first\nX\n /avatars/X.png"),
        ("анна", r"\u0430\u043D\u043D\u0430 %d0%b0%d0%bd%d0%bd%d0%b0 «анна»", "X X «X»"),
        ("a@b.ru", "/by/a%40b.ru?to=a@b.ru", "/by/X?to=X"),
        ("412", "user 412, userId=412, /users/412/a, uid:412", "user X, userId=X, /users/X/a, uid:X"),
        ("412", '{"user": {"id": 412}, "ownerUserId": "412"}', '{"user": {"id": X}, "ownerUserId": "X"}'),
        ("412", r"{\"user_id\": \"412\"} у пользователя №412", r"{\"user_id\": \"X\"} у пользователя №X"),
        ("bob", "/profile/bob/edit", "/profile/X/edit"),
        ("admin", "user_id=admin", "user_id=X"),
    ],
)
def test_an_id_is_found_however_it_is_written(user_id, text, expected):
    assert Mentions(user_id).replace(text, "X") == expected


@pytest.mark.parametrize(
    ("user_id", "text"),
    [
        ("anna", "anna.k k.anna anna-2 anna_b hanna annas anna@example.com anna%40example.com auth0|anna"),
        ("анна", json.dumps("жанна аннаб") + quote("жанна аннаб")),
        ("412", "Lost 412 orders, store_id=412, /stores/412, user_count: 412, users: 412, user 412.5"),
        ("412", '{"user": null, "412": 1, "user_id": 4120, "superuser": 412, "user_id": "", "a": [412]}'),
        ("bob", "a bob of hair"),
        ("admin", '/admin/users /users/admin {"role": "admin"}'),
        ("", "anything"),
    ],
)
def test_what_only_looks_like_the_id_stays(user_id, text):
    assert not Mentions(user_id).found_in(text)


@pytest.mark.parametrize(
    ("user_id", "text", "expected"),
    [
        ("412", "412 asked, not 4120", "X asked, not 4120"),
        ("7", "erase 7, ticket 1.7", "erase X, ticket 1.7"),
        ("maria.k", "Profile_maria.k", "Profile_X"),
        ("max", "max_length for max", "max_length for X"),
        ("admin", "admin panel", "admin panel"),
    ],
)
def test_in_the_users_own_text_an_id_needs_no_name(user_id, text, expected):
    assert Mentions(user_id).replace(text, "X", own=True) == expected


@pytest.mark.parametrize(
    ("record", "is_theirs"),
    [
        ('{"user_id": "anna", "cut', True),
        ('{"user_id": "anna', True),
        (r'{"request_context": "{\"userId\": \"anna\"}"', True),
        ('{"user_id": null, "message": "no fridge for anna"', True),
        ('{"user_id": "boris", "message": "no fridge for anna"', False),
        ('{"user": {"id": 900}, "endpoint": "/users/anna/follow"', False),
        ('{"user_id": "anna maria"', False),
    ],
)
def test_a_record_that_names_another_user_is_theirs(record, is_theirs):
    assert Mentions("anna").owns(record) == is_theirs


@given(IDS, st.booleans())
def test_any_id_is_found_in_json_and_in_a_query(user_id, ascii_only):
    mentions = Mentions(user_id)
    assert mentions.owns(json.dumps({"user_id": user_id}, ensure_ascii=ascii_only))
    assert mentions.found_in(f"/a?user_id={quote(user_id, safe='')}&b=1")


@given(IDS, st.text("abcя1", min_size=1, max_size=3), st.sampled_from(["", ".", "-", "_", "@"]))
def test_no_id_owns_the_record_of_a_longer_one(user_id, more, joint):
    for longer in (user_id + joint + more, more + joint + user_id):
        assert not Mentions(user_id).owns(json.dumps({"user_id": longer}))


def test_possible_ids_hold_the_ids_of_a_text():
    text = r'GET /u/a%40b.ru/maria.k.png failed for \u044f\u043d. {"name": "anna maria"}'
    assert {"a@b.ru", "maria.k", "ян", "anna maria"} <= possible_ids(text)
