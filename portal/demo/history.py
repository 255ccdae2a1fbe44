"""Fills an empty instance through the real ingest code."""

from collections.abc import Sequence
from datetime import timedelta
from random import Random

from django.db import transaction
from django.utils import timezone
from tqdm import tqdm

from errors.base.access.actors import system_actor
from errors.base.access.applications import change_application, create_application
from errors.base.access.models import Application
from errors.console.groups.actions import resolve
from errors.console.groups.tasks import follow_groups
from errors.ingest.batches import Batch, ingest, store
from errors.ingest.intake import Arrival
from errors.ingest.kinds import SERVER_LOG
from errors.ingest.rules import Rules
from errors.logs.models import LogGroup, Source
from errors.logs.rollups import HOUR, floor_to
from errors.mobile.kinds import MOBILE_LOG
from errors.registry.models import Draft
from errors.registry.starters import publish_starter
from errors.reporting.metrics.kinds import OPERATION_COUNT
from portal.demo.failures import FIELD, FIELD_FAILURES, FRIDGE, FRIDGE_FAILURES, Failure
from portal.demo.records import Hour

DAYS = 30
# Days ago when someone marked a code's group as fixed. ERR-924 then comes back.
FIXED = {"ERR-924": 8, "ERR-904": 1}
UNREADABLE = [
    b'{"service_name": "food_fastapi", "message": "cut off in tran',
    b'{"service_name": "food_fastapi", "text": "oops"}',
]


@transaction.atomic
def fill_demo() -> None:
    """All or nothing, and only once."""
    if Application.objects.filter(slug="field").exists():
        return
    actor = system_actor(Application.objects.get(slug=Application.DEFAULT), "demo")
    fridge = change_application(actor, {"name": "Smart fridge"})
    field = create_application(actor, slug="field", name="Field reports")
    Draft.objects.filter(application=fridge).update(started=True)
    publish_starter(system_actor(field, "demo"), "field")

    now, chance = timezone.now(), Random(1)
    for days_ago in tqdm(range(DAYS - 1, -1, -1), "Making up a month of failures", unit="day"):
        start = floor_to(now, HOUR) - timedelta(days=days_ago, hours=23)
        for code in (code for code, when in FIXED.items() if when == days_ago + 1):
            while follow_groups():
                pass
            groups = LogGroup.objects.filter(application=fridge, error_code=code)
            resolve(actor, list(groups.values_list("id", flat=True)), at=start)
        _store_day(
            fridge, [Hour(FRIDGE, start + HOUR * hour, now, chance) for hour in range(24)], FRIDGE_FAILURES
        )
        _store_day(
            field, [Hour(FIELD, start + HOUR * hour, now, chance) for hour in range(24)], FIELD_FAILURES
        )
    ingest(fridge, UNREADABLE)


def _store_day(application: Application, hours: Sequence[Hour], failures: Sequence[Failure]) -> None:
    rules = Rules(application)
    batches = []
    for hour in hours:
        hour.fill(failures)
        arrival = Arrival(rules, Source.HTTP, hour.end)
        records = ((hour.logs, SERVER_LOG), (hour.mobile_logs, MOBILE_LOG), (hour.counts, OPERATION_COUNT))
        batches += [Batch(raw, kind, arrival) for raw, kind in records]
    store(batches)
