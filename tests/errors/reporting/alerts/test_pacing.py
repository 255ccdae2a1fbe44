"""Routing, cool-down and digests."""

from itertools import product
from string import ascii_lowercase

import pytest

from errors.registry.taxonomy import Taxonomy
from errors.reporting.alerts.channels import change_channel
from errors.reporting.alerts.kinds import AlertKind, Condition, Finding, Priority
from errors.reporting.alerts.outbox import send_waiting
from errors.reporting.alerts.raising import CheckFailedError, check_conditions, raise_events
from tests.support.logs import add_log, add_logs, record


def in_doubt(count):
    findings = [Finding("http://portal/doubt", {"count": count}, level=count)] if count else []
    return Condition(AlertKind.IN_DOUBT, lambda application: findings)


def observe(count):
    check_conditions([in_doubt(count)])
    send_waiting()


def new_group(application, team):
    finding = Finding("link", {"group": f"of {team}"}, key=team, team=team, priority=Priority.BULK)
    raise_events(application, AlertKind.NEW_GROUP, [finding])
    send_waiting()


def test_a_codes_team_hears_in_its_language_and_the_catch_all_hears_the_rest(
    application, slack, work, monkeypatch
):
    monkeypatch.setattr(Taxonomy, "team", lambda self, code: {"ERR-702": "Ingest", "ERR-801": "AI"}[code])
    owners, others = slack("/ingest", teams=["ingest"], language="ru"), slack("/pay", teams=["Payments"])
    rest = slack("/rest")
    add_log(application, error_code="ERR-702")
    add_log(application, error_code="ERR-801")

    work()

    [ours], [theirs] = owners.heard(), rest.heard()
    assert "Новая группа: ERR-702" in ours
    assert "New group: ERR-801" in theirs
    assert "ERR-801" not in ours
    assert "ERR-702" not in theirs
    assert others.heard() == []


def test_without_a_catch_all_an_unowned_alert_goes_to_everyone(application, slack):
    channel = slack(teams=["Payments"])

    new_group(application, "AI")

    assert len(channel.heard()) == 1


def test_another_applications_alerts_stay_there(other_application, slack):
    channel = slack()

    new_group(other_application, "")

    assert channel.heard() == []


def test_a_new_channel_hears_what_is_firing_and_nothing_of_the_past(actor, slack):
    new_group(actor.application, "AI")
    observe(3)
    channel = slack()
    send_waiting()
    change_channel(actor, channel.pk, {"name": "Renamed"})
    observe(3)

    [message] = channel.heard()
    assert "in doubt" in message
    assert "New group" not in message


def test_growth_is_told_after_the_cool_down(slack, later):
    channel = slack()
    for count in (1, 2, 3, 3, 3, 3):
        observe(count)
        later(minutes=6)

    assert [text.split("decision: ")[1][0] for text in channel.heard()] == ["1", "3"]


def test_flapping_gives_one_alert_and_one_recovery(slack, later):
    channel = slack()
    for count in (1, 0, 1, 0, 0, 0, 0, 1, 0, 1, 0):
        observe(count)
        later(seconds=40)
    later(minutes=30)
    observe(0)

    assert ["Over" in text for text in channel.heard()] == [False, True]


def test_a_broken_check_stops_no_other(slack):
    channel = slack()
    with pytest.raises(CheckFailedError, match="books"):
        check_conditions([Condition(AlertKind.INCONSISTENCY, lambda application: 1 / 0), in_doubt(1)])
    send_waiting()

    assert len(channel.heard()) == 1


def test_a_storm_of_a_thousand_groups_gives_a_handful_of_messages(application, slack, work, later, receiver):
    channel = slack()
    names = ["".join(letters) for letters in product(ascii_lowercase[:10], repeat=3)]
    for start in range(0, 1000, 50):
        add_logs(
            application, [record(exception_class=name + "😀" * 90) for name in names[start : start + 50]]
        )
        work()
        later(seconds=30)
    later(minutes=15)
    work()

    heard = channel.heard()
    assert len(heard) == 5
    assert sum(int(text.split("×")[1].split()[0]) for text in heard) == 1000
    assert all(len(text.encode("utf-16-le")) / 2 < 4000 for text in heard)


def test_a_storm_does_not_delay_an_urgent_alert(application, slack):
    channel = slack()
    new_group(application, "first")
    new_group(application, "second")

    observe(1)

    assert ["in doubt" in text for text in channel.heard()] == [False, True]
