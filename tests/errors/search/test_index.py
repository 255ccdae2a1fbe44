from datetime import timedelta

import pytest
from django.utils import timezone

from errors.privacy.erasing import erase_user
from errors.search import indexing
from errors.search.candidates import candidates
from errors.search.filters import LogFilter
from errors.search.keys import keys_required_by
from errors.search.models import Segment
from errors.search.selection import Selection
from errors.search.sources import sources_for
from errors.search.tasks import index_new_logs
from errors.search.words import Phrase
from tests.support.logs import add_logs, record


def may_hold(word):
    return [
        position.id for position in candidates(Segment.objects.all(), keys_required_by(Phrase.loose(word)))
    ]


def test_the_index_rules_out_all_but_the_block_that_holds_a_value(application, search):
    logs = add_logs(application, [record(raw_payload={"order": f"ord{n}x"}) for n in range(1200)])
    index_new_logs()

    assert logs[700].id in may_hold("ord700x")
    assert len(may_hold("ord700x")) <= 2 * indexing.BLOCK_LOGS
    assert may_hold("unheard") == []
    assert search("ord700x") == [logs[700].id]


@pytest.mark.parametrize("query", ["reg_700*", "user:u700x*", "700f*", "700fe*", "700fee1de*"])
def test_the_start_of_an_id_leads_straight_to_its_block(application, query, small_index):
    numbers = range(690, 710)
    records = [
        record(user_id=f"u{n}xy", correlation_id=f"c{n}", raw_payload=[f"reg_{n}55", f"{n}fee1dead"])
        for n in numbers
    ]
    logs = add_logs(application, records)
    small_index()

    [source] = sources_for(Selection(application, LogFilter.parse({"q": query})), None, 50)

    found = [position.id for position in source.positions]
    assert logs[numbers.index(700)].id in found
    # A Bloom filter has a false hit now and then, and the logs' ids decide when.
    assert len(found) <= 4


def test_a_segment_without_starts_is_read_for_one_even_after_an_erasure(
    application, actor, search, small_index, monkeypatch
):
    monkeypatch.setattr(indexing, "BLOCK_LOGS", 3)
    ids = []
    for most in (0, 1000):
        monkeypatch.setattr(indexing, "MAX_IDS_WITH_STARTS", most)
        records = [record(message="for reg_70055"), record(user_id="gone"), record()]
        ids.insert(0, add_logs(application, records)[0].id)
        small_index()

    assert sorted(Segment.objects.values_list("has_starts", flat=True)) == [False, True]
    assert search("reg_7005*") == search("reg_70055") == ids
    erase_user(actor, "gone")
    assert search("reg_7005*") == search("reg_70055") == ids


def test_a_search_reaches_past_many_segments(application, other_application, search, small_index):
    wanted = []
    for _ in range(9):
        wanted += add_logs(application, [record(message="needle"), record(), record()])[:1]
        add_logs(other_application, [record(message="needle")])
        small_index()

    assert search("needle") == [log.id for log in reversed(wanted)]


def test_erasure_takes_a_users_words_out_and_leaves_their_neighbours(
    application, actor, small_index, monkeypatch
):
    monkeypatch.setattr(indexing, "BLOCK_LOGS", 3)
    gone, kept, _ = add_logs(
        application,
        [
            record(message="Иванова", service_name="clinic", user_id="gone"),
            record(message="Петров"),
            record(),
        ],
    )
    small_index()
    assert gone.id in may_hold("иванова")

    erase_user(actor, "gone")

    assert may_hold("иванова") == []
    assert kept.id in may_hold("петров")
    assert gone.id in may_hold("clinic")


def test_retention_drops_a_segment_only_once_all_its_logs_are_due(application, search, small_index):
    now = timezone.now()
    add_logs(application, [record() for _ in range(4)], received_at=now - timedelta(days=9))
    small_index()
    add_logs(application, [record()], received_at=now - timedelta(days=9))
    _, recent = add_logs(application, [record(), record(message="needle")])
    small_index()

    assert indexing.expire(now - timedelta(days=1)) is False

    assert Segment.objects.count() == 1
    assert search("needle") == [recent.id]
