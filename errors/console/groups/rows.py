"""A group's Triage row, which may not exist yet."""

from collections.abc import Mapping

from errors.console.groups.models import Triage
from errors.logs.models import LogGroup


def triage_of(group: LogGroup) -> Triage:
    """Select `triage` with the group."""
    return group.triage if hasattr(group, "triage") else Triage()


def locked_rows(applications: Mapping[int, int]) -> list[Triage]:
    """Takes each group's id to its application's. Every writer locks in id order, so none can deadlock.

    The lock also settles a log that races a resolution: the feed sees the group before it or after it.
    """
    rows = [Triage(group_id=group, application_id=applications[group]) for group in sorted(applications)]
    # Rewriting a column with itself makes one statement lock the old rows and the new in a single order.
    Triage.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["group"], update_fields=["application"]
    )
    return list(Triage.objects.filter(group_id__in=applications).order_by("pk"))


def save_rows(rows: list[Triage], *fields: str) -> None:
    """An upsert, which costs a fraction of what `bulk_update` does."""
    Triage.objects.bulk_create(rows, update_conflicts=True, unique_fields=["group"], update_fields=fields)
