"""What the search box finds, both before the logs are indexed and after."""

import base64
import json
import random
import re
from datetime import timedelta

from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from errors.search.filters import LogFilter
from errors.search.keys import Words, keys_required_by
from errors.search.matching import find
from errors.search.models import Segment
from errors.search.selection import Selection
from errors.search.words import Phrase, fold
from tests.support.logs import add_log, add_logs, record

MULTIPART = (
    b'--b\r\nContent-Disposition: form-data; name="note"; filename="scan.txt"\r\n\r\nplum jam\r\n--b--'
)
LOGS = {
    "ids": {"correlation_id": "3f0c9a52-6d1e-4b7a-9c35-0e8d41b7a2f6", "user_id": "usr_204"},
    "longer id": {"user_id": "usr_2045", "raw_payload": {"registry_id": "reg_55312"}},
    "escaped": {"raw_payload": {"registry_id": "reg_5531", "products": [{"name": "ГРЕЧКА\nёлка"}]}},
    "plain": {"raw_payload": '{"note": "купить гречку, reg_5531", "price": 1.10}'.encode()},
    "nested": {"message": 'bad body {"x": "\\u041c\\u0451\\u0434"}', "exception_class": "httpx.ReadTimeout"},
    "form": {
        "content_type": "application/x-www-form-urlencoded",
        "raw_payload": "city=%D0%A2%D1%83%D0%BB%D0%B0",
    },
    "upload": {"content_type": "multipart/form-data; boundary=b", "raw_payload": MULTIPART.decode()},
    "query": {
        "endpoint": "/api/v1/find?text=%D1%81%D1%8B%D1%80",
        "headers": {"X-Shop": "Центр"},
        "shift": "night",
    },
    "secret": {"raw_payload": {"password": "hunter2-secret"}, "stack_trace": "in save\n    await store"},
    "huge": {"raw_payload": {"rows": [f"item{n}" for n in range(30_000)], "last": "Иголка"}},
    "photo": {
        "raw_payload": {"file": base64.b64encode(random.Random(1).randbytes(9000)).decode(), "of": "kiwi"}
    },
}
FINDS = {
    "3F0C9A52-6D1E-4B7A-9C35-0E8D41B7A2F6": {"ids"},
    "3f0c9a52": {"ids"},
    "usr_204": {"ids"},
    "usr_204*": {"ids", "longer id"},
    "user:USR_204*": {"ids", "longer id"},
    "user:*sr_20*5": {"longer id"},
    "correlation:3f0c9*": {"ids"},
    "3f0c9a52-6d1*": {"ids"},
    "0e8d41b7a2*": {"ids"},
    "reg_553*": {"escaped", "plain", "longer id"},
    "item2999*": {"huge"},
    "reg_5531": {"escaped", "plain"},
    "5531": {"escaped", "plain"},
    "*5531*": {"escaped", "plain", "longer id", "huge"},
    "payload.registry_id:REG_5531": {"escaped"},
    "payload.registry_id:reg_55*": {"escaped", "longer id"},
    "payload.registry_id:*": {"escaped", "longer id"},
    "payload.products[0].name:гречка*": {"escaped"},
    "payload.products:*": {"escaped"},
    "\\u0000": set(),
    "payload.price:1.10": {"plain"},
    "payload.price:1.1": set(),
    "гречка": {"escaped", "plain"},
    '"гречка"': {"escaped"},
    "«гречка елка»": {"escaped"},
    "гречкой -купить": {"escaped"},
    "мед": {"nested"},
    "timeout": {"nested"},
    '"timeout"': set(),
    "exception:readtimeout": {"nested"},
    "message:body": {"nested"},
    "payload:body": set(),
    "payload.city:тула": {"form"},
    'payload.note:"plum jam" scan.txt': {"upload"},
    "сыр центр night": {"query"},
    '"save await"': {"secret"},
    "hunter2": set(),
    "иголка item29999": {"huge"},
    "kiwi": {"photo"},
}


def test_the_search_box_finds_what_people_expect(application, search, small_index):
    plain = {"correlation_id": "none", "raw_payload": {}}
    logs = add_logs(application, [record(**plain | fields) for fields in LOGS.values()])
    names = {log.id: name for log, name in zip(logs, LOGS, strict=True)}

    assert {query: {names[found] for found in search(query)} for query in FINDS} == FINDS
    small_index()
    assert Segment.objects.exists()
    assert {query: {names[found] for found in search(query)} for query in FINDS} == FINDS


def test_a_search_for_an_id_ignores_the_window_and_a_word_does_not(application, search):
    old = add_log(
        application, timestamp=timezone.now() - timedelta(days=9), correlation_id="c 1", user_id="ann"
    )

    for query in ('"c 1"', 'correlation:"c 1"', "ann", f"#{old.id}"):
        assert search(query, since="1h") == [old.id], query
    assert search("argument", since="1h") == search("user:ann", since="1h") == []


WORDS = ["pay", "payment", "Prepayment", "ГРЕЧ", "гречневый", "Ёжик", "55", "5531", "a5531", "straße"]


def naive_holds(text, word, *, quoted):
    def simple(spelled):
        return spelled.casefold().replace("ё", "е")

    word = simple(word)
    if word == "гречневый" and not quoted:
        word = "гречнев"
    in_part = not quoted and word.isalpha() and len(word) > 3
    return any(word in other if in_part else word == other for other in re.split(r"[ _/«»]", simple(text)))


def test_search_agrees_with_a_naive_reference(application, search, small_index):
    chance, now, texts = random.Random(4), timezone.now(), {}
    # Indexed in three overlapping segments, then two logs left over, then some still in the feed.
    for size, indexed in ((20, True), (20, True), (20, True), (2, True), (6, False)):
        written = [chance.choice(" _/«»").join(chance.sample(WORDS, 3)) for _ in range(size)]
        records = [
            record(
                timestamp=now - timedelta(hours=chance.randrange(50)),
                correlation_id=f"c{size}x{len(texts)}x{number}",
                raw_payload=json.dumps([text], ensure_ascii=chance.random() < 0.5).encode(),
            )
            for number, text in enumerate(written)
        ]
        texts |= {
            (log.timestamp, log.id): text
            for log, text in zip(add_logs(application, records), written, strict=True)
        }
        if indexed:
            small_index()

    @settings(max_examples=80)
    @given(
        st.lists(st.tuples(st.sampled_from(WORDS), st.booleans(), st.booleans()), min_size=1, max_size=3),
        st.integers(1, 60),
    )
    def agrees(terms, hours):
        since = now - timedelta(hours=hours)
        query = " ".join(
            "-" * negated + "payload:" + (f'"{word}"' if quoted else word) for word, quoted, negated in terms
        )
        assert search(query, since=since.isoformat()) == [
            log_id
            for (timestamp, log_id), text in sorted(texts.items(), reverse=True)
            if timestamp >= since
            and all(naive_holds(text, word, quoted=quoted) != negated for word, quoted, negated in terms)
        ]

    agrees()


@settings(max_examples=1500)
@given(
    st.lists(
        st.sampled_from([*"abJяЁİßǅ5²٣_- \n«.=\u0301\u0338\u0345\u00a0中", "Reg_", "553", "\\u0041"]),
        max_size=24,
    ).map("".join),
    st.integers(0, 8),
    st.integers(1, 16),
    st.booleans(),
    st.booleans(),
)
def test_the_index_has_every_key_of_any_phrase_that_a_text_holds(text, start, length, open_start, open_end):
    folded = fold(text)
    phrase = Phrase(folded[start : start + length].strip(), open_start, open_end)

    if phrase.pattern().search(folded):
        keys, words = keys_required_by(phrase), Words([text])
        assert {key.value for key in keys} <= words.keys(starts=True)
        assert {key.value for key in keys if not key.is_start} <= words.keys(starts=False)


def test_a_search_that_read_everything_is_finished_however_late(application):
    add_logs(application, [record() for _ in range(3)])

    found = find(Selection(application, LogFilter.parse({"q": "*7zz*"})), limit=50, max_steps=1)

    assert (found.positions, found.next, found.stopped_early) == ([], None, False)
