import json
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from errors.base import jsontext
from errors.base.core.problems import Invalid
from errors.base.core.text import is_storable
from replay.api.fields import MAX_ID
from replay.fixes import InvalidFix, parse_fix
from replay.jobs.selections import Selection
from replay.models.jobs import TRIAL_SIZE

MAX_FORM_STEPS = 20


def posted_ids(data: QueryDict, name: str) -> list[int]:
    values = data.getlist(name)
    if not all(value.isascii() and value.isdigit() and len(value) < len(str(MAX_ID)) for value in values):
        raise Invalid(gettext("The selection is not valid."))
    if not values:
        raise Invalid(gettext("Select some rows first."))
    return [int(value) for value in values]


def posted_selection(data: QueryDict) -> Selection:
    """A button for the whole filter wins over any ticked rows."""
    for name in ("filter", "operations"):
        if name in data:
            parameters = QueryDict(data[name]).dict()  # type: ignore[arg-type]
            if not all(map(is_storable, [*parameters, *parameters.values()])):
                raise Invalid(gettext("The selection is not valid."))
            return Selection(filter=parameters) if name == "filter" else Selection(operations=parameters)
    if "operation_ids" in data:
        return Selection(operation_ids=posted_ids(data, "operation_ids"))
    return Selection(log_ids=posted_ids(data, "log_ids"))


class StartForm(forms.Form):
    trial = forms.IntegerField(
        label=_("Trial size"),
        initial=TRIAL_SIZE,
        min_value=0,
        max_value=1000,
        required=False,
        help_text=_("The job goes on only if most of these are delivered. 0 for no trial."),
    )
    limit = forms.IntegerField(
        label=_("Send at most"),
        required=False,
        min_value=1,
        max_value=10**12,
        help_text=_("The oldest go first."),
    )
    start_at = forms.DateTimeField(
        label=_("Start at"),
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}),
        help_text=_("Empty to start now."),
    )

    def options(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value is not None}


class StepForm(forms.Form):
    op = forms.ChoiceField(
        label=_("Action"),
        required=False,
        choices=[
            ("", "—"),
            ("first", _("Replace a list with its first item")),
            ("to_string", _("Turn into a string")),
            ("set", _("Set to")),
            ("rename", _("Rename to")),
            ("remove", _("Remove")),
        ],
    )
    path = forms.CharField(
        label=_("Field"),
        required=False,
        widget=forms.TextInput({"placeholder": "/products", "class": "er-mono"}),
    )
    value = forms.CharField(label=_("Value"), required=False, widget=forms.TextInput({"class": "er-mono"}))

    def step(self) -> str:
        """As JSON, or empty. A value that is not JSON is a string."""
        op, path, value = (self.cleaned_data.get(name, "") for name in ("op", "path", "value"))
        if not op and not path:
            return ""
        if not op or not path:
            raise Invalid(gettext("Each step needs an action and a field."))
        members = {"op": json.dumps(op), "path": json.dumps(f"/{path.removeprefix('/')}", ensure_ascii=False)}
        if op == "set":
            members["value"] = (
                value if jsontext.is_json(value.encode()) else json.dumps(value, ensure_ascii=False)
            )
        elif op == "rename":
            members["to"] = json.dumps(value, ensure_ascii=False)
        return "{" + ", ".join(f'"{name}": {spelled}' for name, spelled in members.items()) + "}"


StepForms = forms.formset_factory(StepForm, extra=3, max_num=MAX_FORM_STEPS, absolute_max=MAX_FORM_STEPS)


def steps_as_rows(patch: bytes) -> list[dict[str, str]] | None:
    """What the forms start with, or None if they could not give this fix back exactly."""
    try:
        steps = parse_fix(patch).steps
        rows = [
            {"op": step.op, "path": step.pointer, "value": step.new_name or step.value.decode()}
            for step in steps
        ]
        filled = [StepForm(row) for row in rows]
        if len(rows) > MAX_FORM_STEPS or not all(form.is_valid() for form in filled):
            return None
        again = parse_fix(f"[{', '.join(form.step() for form in filled)}]".encode()).steps
    except (InvalidFix, Invalid):
        return None
    # A browser drops line breaks from a one-line field.
    return (
        rows if again == steps and all(text.isprintable() for row in rows for text in row.values()) else None
    )


class FixForm(forms.Form):
    patch = forms.CharField(
        label=_("Or a JSON Patch"),
        required=False,
        widget=forms.Textarea(
            {"rows": 5, "class": "er-mono", "placeholder": '[{"op": "first", "path": "/products"}]'}
        ),
        help_text=_("RFC 6902, plus set, rename, first and to_string."),
    )

    def patch_with(self, steps: list[str]) -> bytes | None:
        patch: str = self.cleaned_data["patch"]
        if steps and patch:
            raise Invalid(gettext("Use either the steps or a JSON Patch, not both."))
        return (f"[{', '.join(steps)}]" if steps else patch).encode() or None
