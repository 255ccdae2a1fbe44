from django.apps import AppConfig


class SchedulingConfig(AppConfig):
    name = "errors.base.scheduling"
    label = "scheduling"
