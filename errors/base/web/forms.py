"""Helpers for pages with a form."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib.postgres.forms import SimpleArrayField
from django.http import HttpRequest, QueryDict
from django.utils.translation import gettext as _

from errors.base.core.problems import Conflict, Invalid, Problem, TooLarge, Unusable

# What a person can put right on the same form.
REFUSALS = (Invalid, Conflict, TooLarge, Unusable)


def posted(request: HttpRequest) -> QueryDict | None:
    """The data to bind a form to. An empty POST still binds it."""
    return request.POST if request.method == "POST" else None


@contextmanager
def problems_on(form: forms.BaseForm) -> Iterator[None]:
    """Shows a refusal on the form, so that what the person typed is kept."""
    try:
        yield
    except REFUSALS as problem:
        add_refusal(form, problem)


def add_refusal(form: forms.BaseForm, problem: Problem) -> None:
    """At its field, if its sentence begins with the field's name and a colon."""
    name, _, message = str(problem).partition(": ")
    if name in form.fields and not form[name].is_hidden:
        form.add_error(name, message)
    else:
        form.add_error(None, str(problem))


class LinesField(SimpleArrayField):
    """A list typed one item to a line."""

    def __init__(self, base_field: forms.Field, **options: Any) -> None:
        options["widget"] = forms.Textarea({"rows": 3, "class": "er-mono"})
        super().__init__(base_field, delimiter="\n", **options)

    def to_python(self, value: Any) -> Any:
        if isinstance(value, str):
            value = [line for line in value.splitlines() if line.strip()]
        return super().to_python(value)


class ListField(LinesField):
    """For items that hold no comma, which may then part them too."""

    def to_python(self, value: Any) -> Any:
        return super().to_python(re.sub("[,;]", "\n", value) if isinstance(value, str) else value)


def chosen_ids(request: HttpRequest) -> list[int] | None:
    """The ticked rows of a table. None when the button for all of them was pressed."""
    if "all" in request.POST:
        return None
    if "ids" not in request.POST:
        raise Invalid(_("Select some records first."))
    return [record_id_of(text) for text in request.POST.getlist("ids")]


def record_id_of(text: str) -> int:
    try:
        return int(text)
    except ValueError as error:
        raise Invalid(_("A record's id must be a number.")) from error
