"""What people paste into the search box finds the log that it came from."""

import random
from unicodedata import normalize

import pytest

from errors.base.core.problems import Invalid
from errors.search.query import literal_query, parse_query
from tests.support.logs import add_log, add_logs, record

IDS = ["user:42", "-Nx3kLpQ9", "tg:ivan", "service:billing", "#7", "a*b", 'say"what', "id:x", "message:1"]


@pytest.mark.parametrize("field", ["user_id", "correlation_id"])
def test_a_stored_id_finds_its_log_whatever_it_looks_like(application, search, field):
    add_log(application, user_id="42", service_name="billing")
    logs = add_logs(application, [record(**{field: each}) for each in IDS])

    assert [search(f" {each} ", until="30d") for each in IDS] == [[log.id] for log in logs]


def test_the_language_keeps_its_meaning_beside_such_ids(application, other_application, search):
    add_log(other_application, user_id="tg:ivan")
    plain = add_log(application, user_id="42")
    odd = add_log(application, user_id="user:42", correlation_id="code:702")

    assert search('user:"42"') == search("user:42 argument") == [plain.id]
    assert search("code:702") == [odd.id, plain.id]
    with pytest.raises(Invalid, match="no such field"):
        search("tg:ivan")


@pytest.mark.parametrize("indexed", [False, True])
def test_a_pasted_line_finds_its_log(application, search, small_index, indexed):
    messages = ["argument $2 must be text, not an array", "Пустой заказ", normalize("NFD", "Чайник мой")]
    first, whole, decomposed = add_logs(application, [record(message=each) for each in messages])
    if indexed:
        small_index()

    for pasted in ("DataError: argument $2 must be text", '"DataError: argument $2"', "array,", "(array)."):
        assert search(pasted) == [first.id], pasted
    assert search("заказ,") == search(normalize("NFD", '"пустой"')) == [whole.id]
    assert search("чайник мой") == search(normalize("NFD", "чайник")) == [decomposed.id]


def test_any_text_can_be_searched_as_it_stands():
    chance = random.Random(5)
    for _ in range(500):
        text = (
            "a"
            + "".join(chance.choices(['"', "\\", "»", "”", "«", "-", ":", "*", " OR ", "x"], k=6)).rstrip()
        )
        [term] = parse_query(literal_query(text))
        assert (term.spelling, term.negated, term.place) == (text, False, "")
