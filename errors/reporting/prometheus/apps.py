from django.apps import AppConfig


class PrometheusConfig(AppConfig):
    name = "errors.reporting.prometheus"
    label = "monitoring"
