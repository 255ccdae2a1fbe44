from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate, post_save


class InsightsConfig(AppConfig):
    name = "errors.reporting.metrics"
    label = "insights"

    def ready(self) -> None:
        post_save.connect(add_standard_metrics, sender="access.Application")
        post_migrate.connect(add_standard_metrics, sender=self)


def add_standard_metrics(*, raw: bool = False, **_: Any) -> None:
    from errors.reporting.metrics.editing import give_standard_metrics

    # A fixture brings its own metrics.
    if not raw:
        give_standard_metrics()
