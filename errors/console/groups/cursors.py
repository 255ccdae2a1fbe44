"""Paging by a time or a count, largest first, with the id to break ties."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import DateTimeField, Expression, F, Q, QuerySet
from rest_framework import serializers

from errors.base.core.times import EPOCH
from errors.base.web.paging import Row, Rows

_TICK = timedelta(microseconds=1)


class CursorField(serializers.RegexField):
    def __init__(self) -> None:
        super().__init__(r"^[0-9]{1,17}_[0-9]{1,17}$", required=False, help_text="Taken from `next`.")

    def run_validation(self, *arguments: Any) -> tuple[int, int]:
        key, row_id = super().run_validation(*arguments).split("_")
        return int(key), int(row_id)


def rows_after(
    rows: QuerySet[Row], key: Expression | F, cursor: tuple[int, int] | None, limit: int
) -> Rows[Row]:
    keyed = rows.annotate(sort_key=key).order_by("-sort_key", "-pk")
    if cursor:
        is_time = isinstance(keyed.query.annotations["sort_key"].output_field, DateTimeField)
        edge = EPOCH + cursor[0] * _TICK if is_time else cursor[0]
        keyed = keyed.filter(Q(sort_key__lt=edge) | Q(pk__lt=cursor[1]), sort_key__lte=edge)
    found: list[Any] = list(keyed[: limit + 1])
    if len(found) <= limit:
        return Rows(found, None)
    last = found[limit - 1]
    number = (last.sort_key - EPOCH) // _TICK if isinstance(last.sort_key, datetime) else last.sort_key
    return Rows(found[:limit], f"{number}_{last.pk}")
