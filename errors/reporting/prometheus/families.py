"""Builds metric families."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric

from errors.base.access.models import Application
from errors.base.core.extensions import ExtensionPoint

# By label values: a string for one label, a tuple for several.
Values = float | Mapping[Any, float]


def counter(application: Application, name: str, meaning: str, values: Values, *labels: str) -> Metric:
    return _filled(CounterMetricFamily(name, meaning, labels=["application", *labels]), application, values)


def gauge(application: Application, name: str, meaning: str, values: Values, *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(name, meaning, labels=["application", *labels]), application, values)


def _filled(
    family: CounterMetricFamily | GaugeMetricFamily, application: Application, values: Values
) -> Metric:
    for key, value in sorted(values.items()) if isinstance(values, Mapping) else [((), values)]:
        labels: Sequence[str] = [key] if isinstance(key, str) else key
        family.add_metric([application.slug, *labels], value)
    return family


COLLECTORS: ExtensionPoint[Callable[[Application], Iterator[Metric]]] = ExtensionPoint("series in /metrics")
