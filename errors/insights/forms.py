from decimal import Decimal
from typing import Any

from django import forms

from errors.insights.editing import EDITABLE
from errors.insights.models import Metric
from errors.web.forms import LinesField


class MetricForm(forms.ModelForm):
    class Meta:
        model = Metric
        fields = EDITABLE
        localized_fields = ["cost_per_operation"]
        field_classes = dict.fromkeys(["codes", "http_statuses", "routes", "services"], LinesField)

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if cost := self.instance.cost_per_operation:
            self.initial["cost_per_operation"] = Decimal(f"{cost.normalize():f}")

    def clean_currency(self) -> str:
        return str(self.cleaned_data["currency"]).upper()


class NewMetricForm(MetricForm):
    class Meta(MetricForm.Meta):
        fields = ["slug", *EDITABLE]
