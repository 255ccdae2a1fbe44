from django.apps import AppConfig


class LokiConfig(AppConfig):
    name = "errors.reporting.loki"
    label = "loki"
