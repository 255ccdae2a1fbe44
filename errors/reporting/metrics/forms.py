from decimal import Decimal
from typing import Any

from django import forms

from errors.base.web.forms import LinesField
from errors.reporting.metrics.editing import EDITABLE
from errors.reporting.metrics.models import Metric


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
