from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class AccessConfig(AppConfig):
    name = "errors.base.access"
    label = "access"
    verbose_name = _("Settings")

    def ready(self) -> None:
        post_migrate.connect(install_default_application, sender=self)


def install_default_application(**_: Any) -> None:
    from errors.base.access.models import Application
    from errors.base.vault.fingerprints import verify_keys

    verify_keys()
    Application.objects.get_or_create(slug=Application.DEFAULT, defaults={"name": "Default"})
