"""`{% load errata %}`: the pieces that pages share."""

import json
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

from django import template
from django.forms import BoundField, SearchInput
from django.utils import dateformat, timezone
from django.utils.formats import number_format
from django.utils.html import format_html
from django.utils.translation import gettext as _

from errors.base.core.times import format_time
from errors.base.web.charts import Chart
from errors.base.web.periods import PERIOD_LABELS, PERIODS

register = template.Library()


@register.simple_tag
def icon(name: str) -> str:
    return format_html('<span class="material-symbols-outlined" aria-hidden="true">{}</span>', name)


@register.simple_tag
def badge(text: object, tone: str = "muted") -> str:
    """Tones: good, warn, bad, info, doubt, muted."""
    return format_html('<span class="er-badge er-{}">{}</span>', tone, text)


@register.simple_tag
def copy_button(text: str) -> str:
    return format_html(
        '<button type="button" class="er-copy" data-copy="{0}" title="{1}" aria-label="{1}">{2}</button>',
        text,
        _("Copy"),
        icon("content_copy"),
    )


@register.filter(expects_localtime=True)
def day(value: date) -> str:
    """Such as "2 May" and "2 мая", which Django's own short months give as "2 Май"."""
    return f"{value.day} {dateformat.format(value, 'E')[:3]}"


@register.filter
def moment(value: datetime | None) -> str:
    """In the viewer's time zone, with UTC on hover."""
    if not value:
        return "—"
    local = timezone.localtime(value)
    shown = day(local) + local.strftime(
        ", %H:%M:%S" if local.year == timezone.now().year else " %Y, %H:%M:%S"
    )
    return format_html('<time datetime="{0}" title="{0}">{1}</time>', format_time(value), shown)


@register.filter
def number(value: float | str | None) -> str:
    """Grouped by thousands, with two decimals at most."""
    if value is None or isinstance(value, str):
        return "—"
    rounded = round(value, 2)
    return number_format(int(rounded) if rounded == int(rounded) else rounded, force_grouping=True)


@register.filter
def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


@register.simple_tag
def filter_field(field: BoundField) -> str:
    """A FilterSet's field in a toolbar, with its label inside it."""
    attributes: dict[str, Any] = {"aria-label": field.label}
    if field.widget_type == "select":
        return field.as_widget(attrs=attributes | {"data-submit": True})
    attributes |= {"placeholder": field.label, "class": "er-grow" if field.name == "q" else ""}
    return field.as_widget(None if field.is_hidden else SearchInput(), attributes)


@register.inclusion_tag("web/chart.html")
def chart(data: Chart, *, label: str, zoom: str = "") -> dict[str, Any]:
    """With `zoom`, dragging over the bars opens that address with `since` and `until` set."""
    return data.layout() | {"label": label, "zoom": zoom}


@register.inclusion_tag("web/periods.html", takes_context=True)
def period_tabs(context: template.Context, chosen: str) -> dict[str, Any]:
    periods = [(name, PERIOD_LABELS[name]) for name in PERIODS]
    return {"request": context["request"], "periods": periods, "chosen": chosen}


@register.simple_tag
def sparkline(values: Sequence[float]) -> str:
    peak = max(values, default=0) or 1
    bars = "".join(
        f"M{3 * x + 1} 24v-{max(24 * value / peak, 2 if value else 0.5):.1f}"
        for x, value in enumerate(values)
    )
    return format_html(
        '<svg class="er-spark" viewBox="0 0 {} 24" preserveAspectRatio="none" aria-hidden="true">'
        '<path d="{}"/></svg>',
        3 * len(values),
        bars,
    )
