from datetime import timedelta

import pytest
from django.utils import timezone

from errors.console.groups import actions
from errors.console.groups.models import AffectedUser, GroupEvent, Status, Triage
from errors.console.groups.retention import expire
from errors.console.groups.tasks import follow_groups
from errors.logs.models import Source
from errors.privacy.erasing import erase_user
from tests.support.logs import add_log, add_logs, record

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)


def history():
    return list(GroupEvent.objects.order_by("id").values_list("kind", flat=True))


@pytest.fixture
def resolved(application, actor):
    log = add_log(application, timestamp=timezone.now() - 60 * MINUTE)
    follow_groups()
    actions.resolve(actor, [log.group_id], at=log.timestamp + 20 * MINUTE)
    return Triage.objects.get()


def test_a_group_is_new_once_and_dated_by_its_earliest_log(application):
    earliest = timezone.now() - DAY
    add_logs(application, [record(), record(timestamp=earliest, release="1.4")])
    follow_groups()
    add_log(application)
    follow_groups()

    event = GroupEvent.objects.get()
    assert (event.kind, event.at, event.text, event.imported) == ("new", earliest, "1.4", False)


def test_history_is_imported_only_when_no_live_log_shares_it(application):
    add_logs(application, [record(message="old"), record(message="both")], source=Source.FILE)
    add_log(application, message="both")
    follow_groups()

    assert dict(GroupEvent.objects.values_list("group__title", "imported")) == {"old": True, "both": False}


def test_a_failure_after_the_fix_reopens_the_group_once(application, resolved):
    first, _ = add_logs(application, [record(release="2.0"), record()])
    follow_groups()
    add_log(application)
    follow_groups()

    resolved.refresh_from_db()
    assert (resolved.status, resolved.regressed_at) == (Status.REGRESSED, first.timestamp)
    assert history() == ["new", "resolved", "regressed"]


@pytest.mark.parametrize("clock", ["before the fix", "1970-01-01T00:00:00Z", "2999-01-01T00:00:00Z", "noon"])
def test_a_late_upload_or_an_impossible_clock_does_not_reopen_but_is_counted(application, resolved, clock):
    add_log(application, timestamp=resolved.resolved_at - MINUTE if clock == "before the fix" else clock)
    follow_groups()

    resolved.refresh_from_db()
    assert (resolved.status, resolved.late_logs) == (Status.RESOLVED, 1)


def test_a_log_without_a_time_reopens(application, resolved):
    add_log(application, timestamp=None)
    follow_groups()

    assert history()[-1] == "regressed"


def test_a_fast_clock_cannot_date_a_log_that_we_already_had_after_the_fix(application, actor):
    log = add_log(application, timestamp=timezone.now() + 4 * MINUTE)
    actions.resolve(actor, [log.group_id])
    follow_groups()

    assert history() == ["resolved", "new"]
    assert Triage.objects.values_list("status", "late_logs").get() == (Status.RESOLVED, 0)


def test_each_resolution_records_how_long_the_failure_lasted(application, actor, resolved):
    again = add_log(application, timestamp=resolved.resolved_at + 10 * MINUTE)
    follow_groups()
    actions.resolve(actor, [resolved.pk], at=again.timestamp + 5 * MINUTE)

    resolutions = GroupEvent.objects.filter(kind="resolved").order_by("id")
    assert [event.at - event.opened_at for event in resolutions] == [20 * MINUTE, 5 * MINUTE]


def test_reopening_by_hand_takes_the_resolution_out_of_the_time_to_resolve(actor, resolved):
    actions.reopen(actor, [resolved.pk])

    assert GroupEvent.objects.get(kind="resolved").opened_at is None
    assert Triage.objects.get().status == Status.OPEN


def test_resolving_ends_a_mute_so_that_a_regression_is_heard(application, actor):
    group_id = add_log(application).group_id
    actions.mute(actor, [group_id], timezone.now() + DAY)
    assert Triage.objects.get().is_muted

    actions.resolve(actor, [group_id])

    assert not Triage.objects.get().is_muted


def test_users_are_counted_once_across_batches(application):
    for users in (["a", "b", "a", ""], ["b", "c"]):
        add_logs(application, [record(user_id=user) for user in users])
        follow_groups()

    assert Triage.objects.get().users == 3
    assert dict(AffectedUser.objects.values_list("user_id", "logs")) == {"a": 2, "b": 2, "c": 1}


def test_retention_forgets_users_whose_logs_are_gone(application):
    add_logs(
        application, [record(user_id="gone"), record(user_id="back")], received_at=timezone.now() - 9 * DAY
    )
    add_log(application, user_id="back")
    follow_groups()

    assert expire(timezone.now() - 5 * DAY) is False

    assert list(AffectedUser.objects.values_list("user_id", flat=True)) == ["back"]
    assert Triage.objects.get().users == 1


def test_erasure_takes_one_user_out_of_the_counts_and_the_notes(application, other_application, actor):
    group_id = add_log(application, user_id="usr_1").group_id
    add_log(other_application, user_id="usr_1")
    follow_groups()
    actions.add_note(actor, group_id, "usr_1 and usr_12 called")

    erase_user(actor, "usr_1")

    assert AffectedUser.objects.get().application == other_application
    assert GroupEvent.objects.get(kind="note").text == "[erased] and usr_12 called"


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"environment": "staging"}, Status.RESOLVED),
        ({"environment": "pre-prod"}, Status.RESOLVED),
        ({"level": "WARNING"}, Status.RESOLVED),
        ({"environment": "Prod"}, Status.REGRESSED),
        ({"environment": "eu-1"}, Status.REGRESSED),
        ({"level": 40}, Status.REGRESSED),
    ],
)
def test_only_an_error_in_production_reopens_productions_group(application, resolved, fields, status):
    add_log(application, **fields)
    follow_groups()

    resolved.refresh_from_db()
    assert (resolved.status, resolved.late_logs) == (status, 0)


def test_a_group_that_production_never_had_is_reopened_where_it_fails(application, actor):
    log = add_log(application, environment="staging")
    follow_groups()
    actions.resolve(actor, [log.group_id])
    add_log(application, environment="Staging")
    follow_groups()

    assert history() == ["new", "resolved", "regressed"]


def test_a_group_is_new_once_in_each_environment_and_not_while_it_is_noise(application):
    newness = []
    for fields in ({"level": "info"}, {"environment": "staging"}, {}, {"environment": "prod"}):
        add_log(application, **fields)
        follow_groups()
        newness.append(Triage.objects.get().is_new)
        Triage.objects.update(appeared_at=timezone.now() - 2 * DAY)

    assert newness == [False, True, True, False]
    events = GroupEvent.objects.order_by("id").values_list("kind", "environment")
    assert list(events) == [("new", ""), ("new", "staging"), ("new", "production")]
