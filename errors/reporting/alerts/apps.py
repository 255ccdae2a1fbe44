from django.apps import AppConfig


class AlertsConfig(AppConfig):
    name = "errors.reporting.alerts"
    label = "alerts"
