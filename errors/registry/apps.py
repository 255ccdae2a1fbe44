from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class RegistryConfig(AppConfig):
    name = "errors.registry"

    def ready(self) -> None:
        post_migrate.connect(seed_registry, sender=self)


def seed_registry(**_: Any) -> None:
    from errors.registry.starters import seed_default_application

    seed_default_application()
