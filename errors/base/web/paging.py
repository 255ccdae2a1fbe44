"""Keyset paging, for pages and the API. A deep page costs what the first one does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

from django.db.models import DateTimeField, Model, Q, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _

from errors.base.core.problems import Invalid
from errors.base.core.times import EPOCH

PAGE_SIZE = 50
MICROSECOND = timedelta(microseconds=1)
# The last row's sort key and id. A time is written in microseconds.
SORTED_CURSOR = re.compile(r"^([0-9]{1,17})_([0-9]{1,18})$")
_ID_CURSOR = re.compile(r"(-?[0-9]{1,19})")

Row = TypeVar("Row", bound=Model)


@dataclass(frozen=True)
class Rows(Generic[Row]):
    items: list[Row]
    # The `cursor` parameter of the next page.
    next_cursor: object | None

    def __iter__(self) -> Iterator[Row]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)


def format_cursor(key: datetime | int, row_id: int) -> str:
    return f"{(key - EPOCH) // MICROSECOND if isinstance(key, datetime) else key}_{row_id}"


def parse_cursor(cursor: str, shape: re.Pattern[str] = SORTED_CURSOR) -> list[int]:
    if not (parts := shape.fullmatch(cursor)):
        raise Invalid(_("The page cursor is not valid."))
    return [int(part) for part in parts.groups()]


def sorted_before(column: str, key: datetime | int, row_id: int) -> Q:
    """Rows after this one in descending order. The `<=` is what lets an index on the column start there."""
    return Q((f"{column}__lte", key)) & (Q((f"{column}__lt", key)) | Q(pk__lt=row_id))


def rows_before(rows: QuerySet[Row], cursor: str | int | None, limit: int) -> Rows[Row]:
    """One page, by descending id. Annotate the rows with a `sort_key`, a time or a count, to go by that."""
    key = rows.query.annotations.get("sort_key")
    if cursor is not None and key is None:
        rows = rows.filter(pk__lt=parse_cursor(str(cursor), _ID_CURSOR)[0])
    elif cursor is not None and key is not None:
        number, row_id = parse_cursor(str(cursor))
        edge = EPOCH + number * MICROSECOND if isinstance(key.output_field, DateTimeField) else number
        rows = rows.filter(sorted_before("sort_key", edge, row_id))
    order = ["-pk"] if key is None else ["-sort_key", "-pk"]
    items: list[Any] = list(rows.order_by(*order)[: limit + 1])
    if len(items) <= limit:
        return Rows(items, None)
    last = items[limit - 1]
    return Rows(items[:limit], last.pk if key is None else format_cursor(last.sort_key, last.pk))


def newest_first(request: HttpRequest, rows: QuerySet[Row], limit: int = PAGE_SIZE) -> Rows[Row]:
    """The page that the request asks for. Put `{% include "web/pager.html" %}` under the table."""
    return rows_before(rows, request.GET.get("cursor"), limit)
