"""Deletes in steps that are short enough not to get in anyone's way."""

from django.db.models import QuerySet

BATCH = 5000


def delete_some(rows: QuerySet) -> bool:
    """Says whether there may be more."""
    deleted, _ = rows.model._base_manager.filter(pk__in=rows.order_by().values("pk")[:BATCH]).delete()
    return bool(deleted >= BATCH)
