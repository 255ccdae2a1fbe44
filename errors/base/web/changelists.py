"""The admin's list of a model's rows: filtered as the API filters them, and never counted."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.contrib.admin.utils import display_for_field, display_for_value, label_for_field, lookup_field
from django.db.models import DateTimeField, Model, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.text import capfirst
from unfold.views import ChangeList

from errors.base.web.filters import apply_filters
from errors.base.web.paging import newest_first
from errors.base.web.templatetags.errata import moment


class Cell(NamedTuple):
    content: object
    css_class: str


class KeysetChangeList(ChangeList):
    """Newest first. `model_admin` is an ApplicationAdmin."""

    def __init__(self, request: HttpRequest, *arguments: Any, **options: Any) -> None:
        self.request = request
        super().__init__(request, *arguments, **options)

    def get_filters_params(self, params: dict[str, Any] | None = None) -> dict[str, Any]:
        """The rest are for `list_filter`."""
        filterset = self.model_admin.filterset_class
        ours = {"cursor", *(filterset.base_filters if filterset else ())}
        return {name: value for name, value in super().get_filters_params(params).items() if name not in ours}

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet:
        rows: QuerySet = super().get_queryset(request, exclude_parameters)
        if filterset_class := self.model_admin.filterset_class:
            self.filterset = filterset_class(request.GET, rows, request=request)
            return apply_filters(self.filterset)
        return rows

    def get_results(self, request: HttpRequest) -> None:
        self.rows = newest_first(request, self.queryset, self.list_per_page)
        self.result_list = self.rows.items
        self.result_count = self.full_result_count = len(self.rows)

    def headings(self) -> list[Cell]:
        labels = (label_for_field(name, self.model, self.model_admin) for name in self._columns())
        return [
            Cell(capfirst(str(label)), self._css(name))
            for name, label in zip(self._columns(), labels, strict=True)
        ]

    def table(self) -> Iterator[tuple[Model, list[Cell], list[Any]]]:
        """Each row with its cells and buttons."""
        model_admin, columns = self.model_admin, self._columns()
        actions = model_admin.get_actions_row(self.request)
        for row in self.result_list:
            cells = [Cell(self._content(row, name), self._css(name)) for name in columns]
            yield row, cells, model_admin.buttons(self.request, row, actions)

    def filter_choices(self) -> list[list[dict[str, Any]]]:
        return [list(spec.choices(self)) for spec in self.filter_specs]

    def _columns(self) -> list[str]:
        return [name for name in self.list_display if name != "action_checkbox"]

    def _css(self, name: str) -> str:
        return str(self.model_admin.list_classes.get(name, ""))

    def _content(self, row: Model, name: str) -> object:
        field, _, value = lookup_field(name, row, self.model_admin)
        if isinstance(field, DateTimeField):
            content = moment(value)
        elif field is not None:
            content = display_for_field(value, field, "—")
        else:
            content = display_for_value(value, "—") if value != "" else ""
        if name in (self.list_display_links or ()) and self.model_admin.has_row_page:
            return format_html('<a href="{}">{}</a>', self.model_admin.row_url(row), content)
        return content
