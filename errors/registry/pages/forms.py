"""The registry's forms. They only carry values: the rules are in `validation`."""

from base64 import b64decode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import msgspec
from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from rest_framework.exceptions import ValidationError

from errors.base.access.models import Application
from errors.base.web.forms import LinesField, problems_on
from errors.base.web.responses import as_problem
from errors.registry.content import TEXT_PARTS, Content, PublishedCode, ReplayPolicy, etag_of
from errors.registry.drafts import Terms
from errors.registry.files.encodings import ENCODINGS
from errors.registry.merging import NO_CHOICES, Choices, Proposal, Unsettled
from errors.registry.pages.labels import LABELS
from errors.registry.pages.merging import posted_choices
from errors.registry.publishing import MAX_NOTE
from errors.registry.taxonomy import Taxonomy
from errors.registry.validation import MAX_MESSAGE, MAX_TITLE

AXES = ("domains", "layers")


def _lines(help_text: Any) -> LinesField:
    return LinesField(forms.CharField(), required=False, help_text=help_text)


class TextField(forms.CharField):
    """A browser sends each line break as two characters, which count as one."""

    def to_python(self, value: Any) -> Any:
        return super().to_python(value and value.replace("\r\n", "\n"))


def _paragraph(**options: Any) -> forms.CharField:
    return TextField(required=False, widget=forms.Textarea({"rows": 2}), **options)


class RegistryForm(forms.Form):
    # Those of a change that met a conflict.
    proposals: Sequence[Proposal] = ()

    @property
    def choices(self) -> Choices:
        return posted_choices(cast(QueryDict, self.data)) if self.is_bound else NO_CHOICES

    @contextmanager
    def refusals(self) -> Iterator[None]:
        try:
            with problems_on(self):
                try:
                    yield
                except Unsettled as unsettled:
                    self.proposals = unsettled.proposals
                    raise
        except ValidationError as error:
            for name, detail in cast(dict[str, Any], error.detail).items():
                while isinstance(detail, dict):
                    detail = next(iter(detail.values()))
                self.add_error(
                    name if name in self.fields else None, str(as_problem(ValidationError(detail)))
                )


class BasedForm(RegistryForm):
    """Remembers what the person was looking at, so that only what they changed is saved."""

    etag = forms.CharField(widget=forms.HiddenInput({"data-base": True}))

    def terms(self) -> Terms:
        return Terms(base=self.cleaned_data["etag"], choices=self.choices)

    def keep_line_breaks(self) -> None:
        """A browser would drop them from a one-line field, and saving would then count that as an edit."""
        for name, field in self.fields.items():
            if isinstance(field.widget, forms.TextInput) and "\n" in f"{self[name].initial}{self[name].data}":
                field.widget = forms.Textarea({"rows": 2} | field.widget.attrs)


class CodeForm(BasedForm):
    code = forms.CharField(label=_("Code"), widget=forms.TextInput({"placeholder": "ERR-706"}))
    description = forms.CharField(required=False, help_text=_("For the team. Phones never get it."))
    ui_component = forms.ChoiceField()
    allow_retry = forms.BooleanField(required=False)
    http_status = forms.IntegerField(required=False, min_value=400, max_value=599)
    replay_policy = forms.ChoiceField(
        choices=ReplayPolicy, help_text=_("Whether the portal may send the request again.")
    )
    rolls_back = forms.BooleanField(
        required=False,
        help_text=_("A replay that gets this answer is then tried again. Tick it only if you are sure."),
    )
    endpoints = _lines(_("One to a line. An asterisk matches anything; empty means any."))
    exception_classes = _lines(_("One to a line. A name without a module matches in any module."))
    metrics = _lines(_("Short names, one to a line."))
    layer = forms.TypedChoiceField(required=False, coerce=int, empty_value=None)
    owner = forms.CharField(required=False, help_text=_("If empty, the team of its domain or layer."))
    runbook = _paragraph()
    deprecated = forms.BooleanField(
        required=False, help_text=_("Phones still get it, but services no longer map exceptions to it.")
    )

    def __init__(self, data: QueryDict | None, code: str, content: Content, application: Application) -> None:
        stored = content.codes.get(code)
        entry = stored or PublishedCode()
        super().__init__(
            data, initial={**msgspec.structs.asdict(entry), "code": code, "etag": etag_of(stored)}
        )
        self.languages = application.languages
        for name in self.fields.keys() & LABELS.keys():
            self.fields[name].label = LABELS[name]
        taxonomy = Taxonomy(content)
        self._offer("ui_component", {name: name for name in [*content.ui_components, entry.ui_component]})
        self._offer(
            "layer",
            {"": _("As its number says")} | {str(n): f"{n} · {taxonomy.layer_name(n)}" for n in range(10)},
        )
        for language in self.languages:
            self.fields[f"title_{language}"] = TextField(required=False, max_length=MAX_TITLE)
            self.fields[f"message_{language}"] = _paragraph(max_length=MAX_MESSAGE)
            for part in TEXT_PARTS:
                self.fields[f"{part}_{language}"].label = f"{LABELS[part]}, {language}"
                self.initial[f"{part}_{language}"] = entry.texts.get(language, {}).get(part, "")
        self.keep_line_breaks()

    def _offer(self, name: str, choices: dict[str, Any]) -> None:
        self.fields[name].choices = choices  # type: ignore[attr-defined]

    def text_fields(self) -> list[list[forms.BoundField]]:
        return [[self[f"{part}_{language}"] for part in TEXT_PARTS] for language in self.languages]

    def values(self) -> dict[str, Any]:
        data = self.cleaned_data
        # The application may have gained a language while the form was open.
        shown = [each for each in self.languages if f"message_{each}" in self.data]
        texts = {each: {part: data[f"{part}_{each}"] for part in TEXT_PARTS} for each in shown}
        return {name: data[name] for name in PublishedCode.__struct_fields__ if name != "texts"} | {
            "texts": texts
        }


class SettingsForm(BasedForm):
    ui_components = _lines(_("One to a line. Add one only when the apps in the field can draw it."))

    def __init__(self, data: QueryDict | None, content: Content) -> None:
        super().__init__(
            data, initial={"ui_components": content.ui_components, "etag": etag_of(content.without_codes())}
        )
        self.fields["ui_components"].label = LABELS["ui_components"]
        self.fields["ui_components"].widget.attrs["rows"] = 7
        standard = Taxonomy(Content())
        for axis, standard_name in zip(AXES, (standard.domain_name, standard.layer_name), strict=True):
            for digit in range(10):
                for part, hint in (("name", standard_name(digit)), ("team", "")):
                    widget = forms.TextInput(
                        {"placeholder": hint, "aria-label": f"{LABELS[axis]} {digit}: {LABELS[part]}"}
                    )
                    self.fields[f"{axis}_{digit}_{part}"] = TextField(
                        required=False,
                        max_length=100,
                        widget=widget,
                        initial=getattr(getattr(content, axis).get(str(digit)), part, ""),
                    )
        self.keep_line_breaks()

    def tables(self) -> list[tuple[Any, list[list[forms.BoundField]]]]:
        return [
            (
                LABELS[axis],
                [[self[f"{axis}_{digit}_{part}"] for part in ("name", "team")] for digit in range(10)],
            )
            for axis in AXES
        ]

    def values(self) -> dict[str, Any]:
        values: dict[str, Any] = {"ui_components": self.cleaned_data["ui_components"]}
        for name, value in self.cleaned_data.items():
            if name.startswith(AXES):
                axis, digit, part = name.split("_")
                values.setdefault(axis, {}).setdefault(digit, {})[part] = value
        return values


class ReleaseForm(RegistryForm):
    note = _paragraph(label=_("What changed, and why"), max_length=MAX_NOTE)


class PublishForm(ReleaseForm):
    version = forms.CharField(
        label=_("Version"), required=False, max_length=32, help_text=_("If empty, the one proposed above.")
    )


class ImportOptionsForm(forms.Form):
    replace = forms.BooleanField(
        label=_("Replace the whole draft"),
        required=False,
        help_text=_(
            "Otherwise only what was edited in the file is merged in, and an empty cell changes nothing."
        ),
    )
    lang = forms.ChoiceField(label=_("Language of texts that name none"))
    encoding = forms.ChoiceField(
        label=_("Encoding of a CSV or JSON file"), choices={name: name.upper() for name in ENCODINGS}
    )

    def __init__(self, application: Application, *data: Any, **options: Any) -> None:
        super().__init__(*data, **options)
        self.fields["lang"].choices = {each: each for each in application.languages}  # type: ignore[attr-defined]


class UploadForm(ImportOptionsForm):
    field_order = ["file"]
    file = forms.FileField(
        label=_("File"), help_text=_("Excel, CSV, JSON, or the answer of your own directory endpoint.")
    )


class ConfirmImportForm(ImportOptionsForm):
    # The previewed file, in Base64.
    content = forms.CharField()

    def clean_content(self) -> bytes:
        try:
            return b64decode(self.cleaned_data["content"])
        except ValueError as error:
            raise forms.ValidationError(str(error)) from error
