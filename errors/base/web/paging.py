"""Newest-first paging by id, for pages and the API. A deep page costs what the first one does."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _

from errors.base.core.problems import Invalid

PAGE_SIZE = 50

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


def rows_before(rows: QuerySet[Row], cursor: int | None, limit: int) -> Rows[Row]:
    items = list((rows if cursor is None else rows.filter(pk__lt=cursor)).order_by("-pk")[: limit + 1])
    return Rows(items[:limit], items[limit - 1].pk if len(items) > limit else None)


def newest_first(request: HttpRequest, rows: QuerySet[Row], limit: int = PAGE_SIZE) -> Rows[Row]:
    """One page of rows. Put `{% include "web/pager.html" %}` under the table."""
    try:
        cursor = int(request.GET["cursor"]) if "cursor" in request.GET else None
    except ValueError as error:
        raise Invalid(_("The page cursor is not valid.")) from error
    return rows_before(rows, cursor, limit)
