import json
import re
from urllib.parse import quote, quote_plus

from hypothesis import given, settings
from hypothesis import strategies as st

from errors.base.masking import Masker, Report, names
from errors.base.masking.escapes import FORM_VALUE, JSON_STRING, Escapes
from errors.base.masking.gate import NAMED
from errors.base.masking.harmless import HarmlessTexts

QUICK = settings(derandomize=True, max_examples=400, deadline=None)
EXTRA = ["инн", "tax id"]
STEMS = names.ANYWHERE + names.ENDINGS + names.LAST_WORDS + names.WHOLE_NAMES + EXTRA
SHAPED = [
    "curl -u a:x1y",
    *(
        "Bearer abc.123",
        "Basic Ym9iOmh1bnRlcjI=",
        "eyJhbGciOiJ9.e30.x",
        "db://u:pw1@h",
        "4111 1111 1111 1111",
    ),
    *("4111111111111111", "errata_" + "a" * 43, "-----BEGIN PRIVATE KEY-----\nabc"),
]
SYNTAX = [
    "%s hunter2",
    *(
        "%s=x1y",
        "%s: x1y",
        '{"%s":"x1y"}',
        "{'%s': 123}",
        "<%s>x1y</a>",
        "--%s x1y",
        "%s 'x1y2'",
        "a %s\t= x1y",
    ),
    *('{"name":"%s","value":1}', "name=%s, value=x1y", "name=%s&value=x1y", '[["%s","x1y"]]', "(%s)=(x1y)"),
]
SQL = ["INSERT INTO t (a) VALUES (%s)", "select a from t where b = 'x1y2'", "x1y2", "said x1y\n"]
ENCODINGS = [str, json.dumps, repr, quote, quote_plus, lambda text: json.dumps([text]).replace("/", "\\/")]

spelled_names = st.builds(
    lambda before, stem, case, gap, after: case(before + gap.join([stem[:2], stem[2:]]) + after),
    st.sampled_from(["", "my_", "x"]),
    st.sampled_from(STEMS),
    st.sampled_from([str, str.upper, str.title]),
    st.sampled_from(["", "", "_", " "]),
    st.sampled_from(["", "", "2", "[]", "_", "s", *("_" + word for word in names.QUALIFIERS)]),
)
fragments = (
    st.builds(str.__mod__, st.sampled_from(SYNTAX), spelled_names)
    | st.sampled_from(SHAPED)
    | st.text("\"'\\%{}[]=:&,+ \n\0\ud800яa1u", max_size=6)
)


@st.composite
def texts(draw):
    text = "".join(draw(st.lists(fragments, min_size=1, max_size=2)))
    for encode in draw(st.lists(st.sampled_from(ENCODINGS), max_size=2)):
        text = encode(text.replace("\ud800", "") if encode in (quote, quote_plus) else text)
    return text


def ungated():
    masker = Masker(EXTRA)
    masker._rules = masker._rules._replace(gate=lambda text: list(range(NAMED + 3)), harmless=HarmlessTexts())
    return masker


@settings(QUICK, max_examples=1000)
@given(texts(), st.sampled_from(range(5)), st.sampled_from([(), ("x1y",), ("a 1",), ("яя\n",)]))
def test_the_gate_never_hides_what_a_full_search_finds(text, place, known):
    data = text.encode(errors="surrogatepass")
    report = [
        Report(fields={"message": text}),
        Report(endpoint="/a?" + text),
        Report(headers={text: "value"}),
        Report(body=data, content_type="application/json"),
        Report(body=data, content_type="application/x-www-form-urlencoded"),
    ][place]
    assert Masker(EXTRA).mask(report, known) == ungated().mask(report, known)
    answer = (data, report.content_type, known, b"{}")
    assert Masker(EXTRA).mask_answer(*answer) == ungated().mask_answer(*answer)


@QUICK
@given(
    st.recursive(
        texts() | st.integers() | st.none(),
        lambda inner: (
            st.lists(inner, max_size=2) | st.dictionaries(spelled_names | texts(), inner, max_size=2)
        ),
        max_leaves=4,
    )
)
def test_masked_json_is_still_json(document):
    masked = Masker().mask_body(json.dumps([document]).encode(), "application/json")
    assert len(json.loads(masked)) == 1


@QUICK
@given(st.text("\"'\\%&+<> \nяé😀a1", max_size=8), st.lists(st.sampled_from(ENCODINGS), max_size=2))
def test_a_password_is_gone_from_the_message_however_it_was_quoted(middle, encodings):
    quoted = password = f"QQQQ{middle}ZZZZ"
    for encode in encodings:
        quoted = encode(quoted)
    report = Report(fields={"message": f"refused {quoted}"}, body=json.dumps({"password": password}).encode())
    message = Masker().mask(report).fields["message"]
    assert "QQQQ" not in message
    assert "ZZZZ" not in message


@settings(QUICK, max_examples=150)
@given(st.lists(texts() | st.sampled_from(SQL), min_size=1, max_size=3), st.sampled_from([(), ("x1y",)]))
def test_a_text_that_was_seen_before_is_masked_as_it_was_the_first_time(strings, known):
    extra = json.dumps({"query": strings[0], "params": strings[1:]}).encode()
    report, masker = Report(fields={"message": strings[-1]}, extra=extra), Masker(EXTRA)
    for text in strings:
        masker.mask_text(text)
    thorough = Masker(EXTRA)
    # With a pattern, every text is searched at once, and none is remembered.
    thorough._rules = thorough._rules._replace(patterns=[re.compile(b"never found")])
    assert masker.mask(report, known) == masker.mask(report, known) == thorough.mask(report, known)


def test_a_token_is_masked_where_a_form_spells_the_space_before_it_as_a_plus():
    form = "note=token+abcdef1234567890abcdef"
    report = Report(
        endpoint=f"/x?{form}", body=form.encode(), content_type="application/x-www-form-urlencoded"
    )
    masked = Masker().mask(report)
    assert (masked.endpoint, masked.body) == ("/x?note=token+[masked]", b"note=token+[masked]")


def test_a_remembered_text_still_takes_echoes_and_still_announces_parameters():
    masker, query = Masker(), "SELECT a FROM t WHERE b = %s\n-- Rk7mP2vX9q"
    assert masker.mask_text(query) == query
    quoting = Report(fields={"message": query}, body=b'{"token": "Rk7mP2vX9q"}')
    assert "Rk7mP2vX9q" not in masker.mask(quoting).fields["message"]
    bound = Report(fields={"message": query}, extra=b'{"params": ["hunter2-secret"]}')
    assert masker.mask(bound).extra == b'{"params": ["[masked]"]}'


@QUICK
@given(
    st.lists(
        st.sampled_from([*"\\\"'%+/ \nuяd0", "\\u0416", "\\ud83d", "\\ude00", "%D0", "\udcff"]), max_size=8
    )
)
def test_the_quick_decoders_agree_with_the_one_that_locates(pieces):
    spelled = "".join(pieces).encode(errors="surrogateescape")
    for escapes in (JSON_STRING, FORM_VALUE):
        assert escapes.decode(spelled) == Escapes.decode(escapes, spelled)
