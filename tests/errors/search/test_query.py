import pytest
from hypothesis import given
from hypothesis import strategies as st

from errors.base.core.problems import Invalid
from errors.search.conditions import Condition
from errors.search.query import parse_query


@pytest.mark.parametrize(
    ("query", "culprit", "advice"),
    [
        ("late servise:pay", "servise:pay", "“service”"),
        ("colour:red", "colour:red", "code, service"),
        ('a "never closed', '"never closed', "not closed"),
        ("code: 702", "code:", "right after the colon"),
        ("-is:lost", "-is:lost", "unrecovered"),
        ("status:99", "status:99", "100 to 599"),
        ("a OR b", "OR", "commas"),
        ("ti*out", "ti*out", "asterisk"),
        ('x ""', '""', "nothing to look for"),
    ],
)
def test_a_mistake_is_pointed_at(query, culprit, advice):
    with pytest.raises(Invalid, match=advice) as refusal:
        parse_query(query)

    start = refusal.value.members["position"]
    assert query[start : start + refusal.value.members["length"]] == culprit


@pytest.mark.parametrize(
    "pasted", ["https://a.example/b", "DataError:", "req:7f3a", "urn:uuid:12", "10:15:02"]
)
def test_pasted_text_with_a_colon_is_searched_as_it_stands(pasted):
    [term] = parse_query(pasted)

    assert (term.spelling, term.place) == (pasted, "")


@pytest.mark.parametrize(
    ("typed", "spelling", "negated"),
    [
        ("-2]", "-2]", False),
        ("-1.50", "-1.50", False),
        ('-"500"', "500", True),
        ("-3f0c9a52", "3f0c9a52", True),
        ("-2027-01-04", "2027-01-04", True),
    ],
)
def test_a_minus_before_a_bare_number_is_its_sign(typed, spelling, negated):
    [term] = parse_query(typed)

    assert (term.spelling, term.negated) == (spelling, negated)


def test_a_bare_code_and_a_numbered_log_become_filters():
    assert parse_query("err702 -#12") == [
        Condition("error_code", ("ERR-702",)),
        Condition("id", ("12",), True),
    ]


@given(
    st.lists(
        st.sampled_from(
            [
                '"',
                "-",
                "*",
                ":",
                ".",
                "\\",
                " ",
                "«",
                "payload",
                "code",
                "is",
                "#",
                "я",
                "1",
                ",",
                "\x00",
                "\ud800",
                "\\ud800",
                "\n",
            ]
        )
    )
)
def test_any_text_is_read_or_refused_at_a_place_inside_it(pieces):
    query = "".join(pieces)
    try:
        terms = parse_query(query)
    except Invalid as refusal:
        place = refusal.members
    else:
        assert bool(terms) == bool(query.strip())
        return
    assert 0 <= place["position"] < place["position"] + place["length"] <= len(query)
