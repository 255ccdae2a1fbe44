from django.apps import AppConfig


class LogsConfig(AppConfig):
    name = "errors.console.logs"
    label = "console"
