"""Erasing what earlier versions stored. The tests put the rows back into the shape that those gave them."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.db import connection
from django.utils import timezone

from errors.base.masking import MASK
from errors.console.groups.actions import add_note
from errors.ingest.models import ErasedId, UserRoute
from errors.logs.models import ErrorLog, LogGroup, LogSeries
from errors.privacy import erasing
from errors.privacy.erasing import continue_erasure, erase_user, preview_erasure
from errors.privacy.models import Erasure
from errors.privacy.tasks import continue_erasures
from replay.models import Operation
from tests.errors.privacy.dumps import tables_with
from tests.errors.privacy.workers import read_feeds
from tests.support.logs import add_log
from tests.support.phones import add_phone_log


def migrate_data(name):
    statements = import_module(f"errors.privacy.migrations.{name}").Migration.operations[-1].sql
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def log_with_id_in_labels(application, user_id):
    log = add_log(application, user_id=user_id, endpoint=f"/shelf/{user_id}", screen=f"Profile/{user_id}")
    read_feeds()
    for model in (ErrorLog, LogSeries, LogGroup, Operation):
        model.objects.update(route=f"/shelf/{user_id}")
    for model in (ErrorLog, LogSeries):
        model.objects.update(screen=f"Profile/{user_id}")
    return log


@pytest.mark.parametrize("user_id", ["maria.k", "bob", "74120935"])
def test_an_erasure_that_an_upgrade_interrupted_finishes_whole(actor, monkeypatch, user_id):
    monkeypatch.setattr(erasing, "FOREGROUND_SECONDS", 0)
    log = log_with_id_in_labels(actor.application, user_id)
    add_note(actor, log.group_id, f"Call user {user_id}")
    add_phone_log(actor.application, url=f"/users/{user_id}")
    erase_user(actor, user_id)
    # Its logs were blanked but for their screen, and some of the packages have had their turn.
    ErrorLog.objects.update(screen=f"Profile/{user_id}")
    Erasure.objects.update(stage="rest", after_id=3, steps_done=[])
    ErasedId.objects.all().delete()

    migrate_data("0003_erased_ids")
    migrate_data("0004_users_in_routes")
    while continue_erasures():
        pass
    add_log(actor.application, user_id=user_id, timestamp=timezone.now() - timedelta(hours=1))

    assert Erasure.objects.get().stage == "done"
    assert tables_with(user_id) == set()


def test_a_log_whose_user_was_stored_as_a_mask_is_found_by_its_original(actor):
    for user_id in ("customer-20417", "customer-9"):
        add_log(actor.application, user_id=user_id, raw_payload={"password": "hunter22", "of": user_id[::-1]})
    ErrorLog.objects.update(user_id=MASK)
    read_feeds()

    changes = preview_erasure(actor, "customer-20417").changes
    assert (changes["logs"], changes["operations"]) == (1, 1)
    assert continue_erasure(erase_user(actor, "customer-20417"), seconds=60).logs == 1

    assert tables_with("customer-20417") == tables_with("71402-") == set()
    assert sorted(Operation.objects.values_list("no_replay", flat=True)) == ["", "erased"]


def test_the_upgrade_takes_a_groups_own_user_out_of_its_labels(application):
    log = log_with_id_in_labels(application, "maria.k")
    learned = list(UserRoute.objects.values())
    UserRoute.objects.all().delete()
    for user_id in ("shelf", "boris"):
        shared = add_log(application, user_id=user_id, route="/shelf/{name}")
    read_feeds()

    migrate_data("0004_users_in_routes")

    series = LogSeries.objects.get(pk=log.series_id)
    assert (series.route, series.screen, series.group.route) == ("/shelf/{id}", "Profile/{id}", "/shelf/{id}")
    assert LogGroup.objects.get(pk=shared.group_id).route == "/shelf/{name}"
    assert list(UserRoute.objects.values()) == learned
